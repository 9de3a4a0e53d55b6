"""Meaning: a vector for each item, made in the background, and how close a text is to each."""

import time
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
from django.conf import settings

from kb.engine.search.arrays import Floats, Integers
from kb.engine.search.queries import Cosines
from kb.models import Item
from kb.search.blocks import Blocks
from kb.search.encoder import Encoder, Vector
from kb.search.indexing import index
from kb.search.loading import loader_of

_BATCH = 256


class MeaningStatus(NamedTuple):
    state: Literal["off", "loading", "unavailable", "embedding", "ready"]
    done: int
    total: int
    reason: str | None = None  # a sentence for the owner, when it is off or unavailable


def meaning_status() -> MeaningStatus:
    total = index.count()
    if not settings.THERMITE_EMBEDDING_MODEL:
        return MeaningStatus("off", 0, total, _words_alone("THERMITE_EMBEDDING_MODEL is empty"))
    if encoder := _encoder():
        blocks = Blocks(encoder.fingerprint)
        pending = Item.objects.filter(seq__gt=blocks.through()).exists()
        return MeaningStatus("embedding" if pending else "ready", min(blocks.count(), total), total)
    if problem := loader_of(settings.THERMITE_EMBEDDING_MODEL).problem:
        return MeaningStatus("unavailable", 0, total, _words_alone(problem))
    return MeaningStatus("loading", 0, total)


def notice() -> str | None:
    """Why meaning is unavailable, once in each process."""
    problem = loader_of(settings.THERMITE_EMBEDDING_MODEL).untold_problem()
    return _words_alone(problem) if problem else None


def embed_pending(*, seconds: float) -> int:
    """Gives new and changed items their vectors for about `seconds`, and returns how many it did."""
    deadline = time.monotonic() + seconds
    encoder = _encoder(wait=seconds)
    done = 0
    while encoder and (count := _embed_batch(encoder, deadline)):
        done += count
        if time.monotonic() >= deadline:
            break
    return done


def closeness(text: str) -> Cosines | None:
    """For ranking every item against `text`; None while there is no encoder."""
    encoder = _encoder()
    if encoder is None:
        return None

    def cosines(keys: Integers) -> Floats:
        vector = encoder.encode(text)
        blocks = list(Blocks(encoder.fingerprint).read())
        by_id = np.full(max(ids.max(initial=0) for ids in [keys, *(b.ids for b in blocks)]) + 1, np.nan)
        for block in blocks:
            by_id[block.ids] = block.cosines(vector)
        return by_id[keys]

    return cosines


def similarity(text: str, ids: Collection[int]) -> dict[int, float]:
    """The cosine between `text` and each of these items that has a vector."""
    encoder = _encoder()
    if encoder is None:
        return {}
    vector = encoder.encode(text).astype(np.float32)
    vector /= np.linalg.norm(vector)
    return {pk: float(other @ vector) for pk, other in vectors(ids).items()}


def vectors(ids: Collection[int]) -> dict[int, Floats]:
    """The unit vector of each of these items that has one. The product of two is their cosine."""
    encoder, wanted = _encoder(), np.fromiter(ids, np.int64)
    found: dict[int, Floats] = {}
    for block in Blocks(encoder.fingerprint).read(ids) if encoder else ():
        rows = np.isin(block.ids, wanted)
        found.update(
            zip(block.ids[rows].tolist(), block.vectors[rows] / block.norms[rows, None], strict=True)
        )
    return found


def _encoder(*, wait: float = 0) -> Encoder | None:
    model = settings.THERMITE_EMBEDDING_MODEL
    return loader_of(model).encoder(wait=wait) if model else None


def _embed_batch(encoder: Encoder, deadline: float) -> int:
    blocks = Blocks(encoder.fingerprint)
    after = through = blocks.through()
    pending = Item.objects.filter(seq__gt=after).order_by("seq").values_list("id", "seq", "title", "body")
    made: dict[int, Vector] = {}
    for pk, seq, title, body in pending[:_BATCH]:
        # A note's or an attempt's title is only the start of its text.
        made[pk] = encoder.encode(body if body.startswith(title.removesuffix("…")) else f"{title}\n{body}")
        through = seq
        if time.monotonic() >= deadline:
            break
    return len(made) if made and blocks.add(made, after=after, through=through) else 0


def _words_alone(reason: str) -> str:
    return f"Ranked search goes by words alone: {reason}."
