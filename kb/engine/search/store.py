"""What the index needs of a database: a list of segments, and the blobs of each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from kb.engine.search.arrays import Mask


class Listing(NamedTuple):
    """A segment's row. Only `removed` ever changes."""

    id: str  # random, so that no rollback or restore gives a cached id to other content
    version: str
    documents: int
    size: int
    min_key: int
    max_key: int
    max_seq: int
    removed: bytes  # a bit for each document, or empty while none is removed

    def live(self) -> Mask:
        """Which documents are not removed."""
        if not self.removed:
            return np.ones(self.documents, bool)
        return np.unpackbits(np.frombuffer(self.removed, np.uint8), count=self.documents) == 0

    @property
    def live_documents(self) -> int:
        return self.documents - int.from_bytes(self.removed).bit_count()

    @property
    def live_size(self) -> int:
        return self.size * self.live_documents // self.documents


class SegmentStore(Protocol):
    """Writes join the caller's transaction, and the caller lets one writer in at a time."""

    name: str  # tells the indexes of one process apart

    def listings(self) -> list[Listing]:
        """Every segment, read in one statement."""

    def read(self, segment: str, part: str) -> bytes | None: ...

    def insert(self, listing: Listing, parts: Mapping[str, bytes]) -> None: ...

    def set_removed(self, segment: str, removed: bytes) -> None: ...

    def delete(self, segments: Sequence[str]) -> None: ...
