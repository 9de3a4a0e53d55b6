"""The embeddings of numbered texts, held in memory."""

import numpy as np
from numpy.typing import NDArray

from kb.engine.encoder import Vector

Numbers = NDArray[np.intp]


class Vectors:
    def __init__(self) -> None:
        self._vectors = np.zeros((0, 0), np.int8)
        self._signs = np.zeros((0, 0), np.uint64)  # a bit for each dimension, with a column for each text
        self._norms = np.zeros(0, np.float32)

    def set(self, numbers: Numbers, matrix: NDArray[np.int8]) -> None:
        if not len(numbers):
            return
        signs = _signs(matrix).T
        if (last := int(numbers.max())) >= len(self._norms):
            more = last + 1 + last // 4 - len(self._norms)
            self._vectors = np.pad(self._vectors, ((0, more), (0, matrix.shape[1] - self._vectors.shape[1])))
            self._signs = np.pad(self._signs, ((0, len(signs) - len(self._signs)), (0, more)))
            self._norms = np.pad(self._norms, (0, more))
        self._vectors[numbers], self._signs[:, numbers] = matrix, signs
        self._norms[numbers] = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float32))

    def known(self, count: int) -> NDArray[np.bool_]:
        """Which of the first `count` texts have a vector."""
        known = np.zeros(count, bool)
        known[: len(self._norms)] = self._norms[:count] > 0
        return known

    def nearest(self, vector: Vector, among: Numbers, count: int) -> Numbers:
        """About the closest. Comparing signs alone is many times quicker than a cosine."""
        if len(among) <= count:
            return among
        apart = np.zeros(len(self._norms), np.uint16)
        for signs, own in zip(self._signs, _signs(vector[None])[0], strict=True):
            apart += np.bitwise_count(signs ^ own)
        return among[np.argpartition(apart[among], count)[:count]]

    def cosines(self, vector: Vector, numbers: Numbers) -> NDArray[np.float32]:
        asked = vector.astype(np.float32)
        # Not `@`: that hands the work to BLAS's threads, which crawl when the cores are busy.
        products = np.einsum("ij,j->i", self._vectors[numbers], asked)
        return np.asarray(products / (self._norms[numbers] * np.linalg.norm(asked)), np.float32)


def _signs(matrix: NDArray[np.int8]) -> NDArray[np.uint64]:
    return np.packbits(np.pad(matrix > 0, ((0, 0), (0, -matrix.shape[1] % 64))), axis=1).view(np.uint64)
