"""Gives a catalog's wordings their vectors. Until a wording has one, it is compared by its words."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.changes.wording import gist_of
from kb.engine.encoder import Vector
from kb.engine.tried.catalog import Catalog
from kb.engine.wordings.vectors import Numbers

# A question embeds new tries itself while they are no more than these.
AT_ONCE = 32
# It waits this long for the rest that this process has to embed.
PATIENCE = 0.3


class Meaning(NamedTuple):
    fingerprint: str  # of the encoder
    encode: Callable[[str], Vector]
    # For items' ids and seqs: the places of those whose vectors are stored, and those vectors.
    # A rig stores none, so it embeds every try itself.
    stored: Callable[[Numbers, Numbers], tuple[Numbers, NDArray[np.int8]]] | None = None


def embed(catalog: Catalog, meaning: Meaning, *, patience: float = PATIENCE) -> None:
    with catalog.lock:
        lacking = _lacking(catalog)
        if meaning.stored and len(lacking):
            ids, seqs = (np.array(column)[lacking] for column in catalog.embedded_as)
            places, vectors = meaning.stored(ids, seqs)
            if len(places):
                catalog.wordings.set_vectors(lacking[places], vectors)
                lacking = np.delete(lacking, places)
        # Control's background job embeds a large import, so its web processes need not each do that.
        own = lacking if len(lacking) <= AT_ONCE or not meaning.stored else lacking[:0]
        if (len(own) or catalog.names_to_embed) and not (catalog.embedder and catalog.embedder.is_alive()):
            work = catalog, meaning, [*catalog.names_to_embed, *own[::-1].tolist()]
            catalog.embedder = threading.Thread(
                target=_embed_each, args=work, name="embed-tries", daemon=True
            )
            catalog.embedder.start()
        is_little = len(own) + len(catalog.names_to_embed) <= AT_ONCE
        is_urgent = is_little or catalog.names_to_embed
    if catalog.embedder and is_urgent:
        catalog.embedder.join(None if is_little else patience)


def _lacking(catalog: Catalog) -> Numbers:
    """The wordings without a vector that some try was filed under."""
    lacking = catalog.wordings.unembedded()
    return lacking[np.array(catalog.embedded_as[0])[lacking] > 0] if len(lacking) else lacking


def _embed_each(catalog: Catalog, meaning: Meaning, numbers: list[int]) -> None:
    for number in numbers:
        text = catalog.names_to_embed.get(number)
        tries = catalog.by_wording[number][:1]
        gist = gist_of(tries[0].text, tries[0].changes) if tries else gist_of(text or "")
        vector = meaning.encode(gist)
        with catalog.lock:
            catalog.wordings.set_vectors(np.array([number]), vector[None])
            catalog.names_to_embed.pop(number, None)
        time.sleep(0)  # lets a waiting question take the lock
