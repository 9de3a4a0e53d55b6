"""Meaning: a vector for each item, made in the background, and how close a text is to each."""

import time
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from django.conf import settings

from kb.changes.wording import gist_of
from kb.engine.encoder import Encoder, Vector
from kb.engine.loading import loader_of
from kb.engine.search.arrays import Floats, Integers
from kb.engine.search.queries import Cosines
from kb.engine.tried import Meaning
from kb.engine.wordings.vectors import Numbers
from kb.models import Item
from kb.protocol.items.wire import WireItem
from kb.protocol.names import TRY_KINDS
from kb.search.blocks import Blocks
from kb.search.indexing import index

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


def of_tries() -> Meaning | None:
    """What Tried needs to compare meanings; None while there is no encoder."""
    encoder = _encoder()
    if encoder is None:
        return None

    def stored(ids: Numbers, seqs: Numbers) -> tuple[Numbers, Vector]:
        blocks = Blocks(encoder.fingerprint)
        ready = np.flatnonzero(seqs <= blocks.through())
        found = [
            (np.intersect1d(ids[ready], block.ids, return_indices=True), block)
            for block in (blocks.read(ids[ready].tolist()) if len(ready) else ())
        ]
        places = [ready[ours] for (_, ours, _), _ in found]
        vectors = [block.vectors[theirs] for (_, _, theirs), block in found]
        return (
            (np.concatenate(places), np.concatenate(vectors)) if found else (ready[:0], np.zeros(0, np.int8))
        )

    return Meaning(encoder.fingerprint, partial(_encoded, encoder), stored)


def forget_encoded() -> None:
    _encoded.cache_clear()


def _encoder(*, wait: float = 0) -> Encoder | None:
    model = settings.THERMITE_EMBEDDING_MODEL
    return loader_of(model).encoder(wait=wait) if model else None


def _embed_batch(encoder: Encoder, deadline: float) -> int:
    blocks = Blocks(encoder.fingerprint)
    after = through = blocks.through()
    made: dict[int, Vector] = {}
    for item in Item.objects.filter(seq__gt=after).order_by("seq")[:_BATCH].as_json():
        made[item["id"]] = _encoded(encoder, _text_of(item))
        through = item["seq"]
        if time.monotonic() >= deadline:
            break
    return len(made) if made and blocks.add(made, after=after, through=through) else 0


def _text_of(item: WireItem) -> str:
    title, body = item["title"], item["body"]
    if item["kind"] in TRY_KINDS:
        return gist_of(
            item.get("idea", {}).get("text", title), item.get("changes") or ()
        )  # Tried uses this vector too
    # A note's title is only the start of its text.
    return body if body.startswith(title.removesuffix("…")) else f"{title}\n{body}"


# The halves of a try, and the tries of a sweep, have one text.
@lru_cache(maxsize=1024)
def _encoded(encoder: Encoder, text: str) -> Vector:
    return encoder.encode(text)


def _words_alone(reason: str) -> str:
    return f"Ranked search goes by words alone: {reason}."
