"""Items' vectors, stored in blocks by id so that a process reloads only the blocks that changed."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from django.db.models import Max, Sum

from kb.engine.encoder import Vector
from kb.engine.search.arrays import Arrays, Floats, Integers
from kb.engine.search.cache import cache
from kb.models import SeqCounter
from kb.models.search import VectorBlock

BLOCK_ITEMS = 2_048
_CACHED_AS = "control's vectors"


@dataclass(frozen=True, eq=False)
class Block(Arrays):
    ids: Integers
    vectors: Vector
    norms: Floats

    @classmethod
    def build(cls, vectors: Mapping[int, Vector]) -> Self:
        matrix = np.stack(list(vectors.values()))
        return cls(np.array(list(vectors)), matrix, np.linalg.norm(matrix.astype(np.float32), axis=1))

    def cosines(self, vector: Vector) -> Floats:
        # Not `@`: that hands each block to BLAS's threads, which crawl when the cores are busy.
        query = vector.astype(np.float32)
        return np.einsum("ij,j->i", self.vectors, query) / (self.norms * np.linalg.norm(query))


class Blocks:
    """The vectors that the encoder with this fingerprint made."""

    def __init__(self, encoder: str) -> None:
        self._encoder = encoder
        self._rows = VectorBlock.objects.filter(encoder=encoder)

    def through(self) -> int:
        """The seq up to which every item has its vector."""
        return self._rows.aggregate(seq=Max("through", default=0))["seq"]

    def count(self) -> int:
        return self._rows.aggregate(count=Sum("items", default=0))["count"]

    def read(self, ids: Collection[int] | None = None) -> Iterator[Block]:
        """Every block, or those in which `ids` belong."""
        listed = dict(self._rows.values_list("number", "id"))
        cache.keep_only(_CACHED_AS, set(listed.values()))
        for number in listed if ids is None else listed.keys() & {pk // BLOCK_ITEMS for pk in ids}:
            if block := cache.get(_CACHED_AS, listed[number], Block):
                yield block
                continue
            # By number, since the block may have been replaced since it was listed.
            for stored_as, block in self._load(number):
                cache.put(_CACHED_AS, stored_as, block)
                yield block

    def add(self, vectors: Mapping[int, Vector], *, after: int, through: int) -> bool:
        """Stores the vectors of the items with a seq in this range, unless another process came first."""
        by_block: dict[int, dict[int, Vector]] = defaultdict(dict)
        for pk, vector in vectors.items():
            by_block[pk // BLOCK_ITEMS][pk] = vector
        with SeqCounter.locked():
            if self.through() != after:
                return False
            VectorBlock.objects.exclude(encoder=self._encoder).only("pk").delete()
            for number, added in by_block.items():
                self._replace(number, added, through)
        return True

    def _replace(self, number: int, added: dict[int, Vector], through: int) -> None:
        for _, old in self._load(number):
            added = dict(zip(old.ids.tolist(), old.vectors, strict=True)) | added
        self._rows.filter(number=number).only("pk").delete()
        VectorBlock.objects.create(
            id=secrets.token_hex(16),
            encoder=self._encoder,
            number=number,
            items=len(added),
            through=through,
            data=Block.build(added).pack(),
        )

    def _load(self, number: int) -> list[tuple[str, Block]]:
        """The block of this number with its id, if there is one."""
        rows = self._rows.filter(number=number).values_list("id", "data")
        return [(stored_as, Block.unpack(bytes(data))) for stored_as, data in rows]
