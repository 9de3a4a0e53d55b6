"""Holding a stored index to the documents that it should have been built from."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from kb.engine.search.arrays import Damaged, Integers
from kb.engine.search.documents import Document
from kb.engine.search.index import VERSION, batches
from kb.engine.search.reader import Reader, consistently
from kb.engine.search.segment import Segment
from kb.engine.search.store import SegmentStore

Documents = Callable[[Sequence[int]], Iterable[Document]]


def differences(store: SegmentStore, *, keys: Iterable[int], documents: Documents, through: int) -> list[str]:
    """What is wrong with an index that should hold `keys`, whose texts `documents` looks up.

    Writers may carry on meanwhile: a document whose seq is past `through` is not compared.
    """
    expected = np.fromiter(keys, np.int64)

    def compare(readers: list[Reader]) -> list[str]:
        problems: list[str] = []
        indexed: list[Integers] = [np.empty(0, np.int64)]
        # The smallest first, since a merge will take those soonest.
        for reader in sorted(readers, key=lambda reader: reader.listing.size):
            if reader.listing.version != VERSION:
                return [f"the search index has version {reader.listing.version}, not {VERSION}"]
            segment = reader.whole()
            indexed.append(segment.columns.keys[reader.live])
            problems += _segment_differences(reader, segment, documents, through)
        found, times = np.unique(np.concatenate(indexed), return_counts=True)
        problems += [f"item {key} is in the search index more than once" for key in found[times > 1]]
        return problems + [f"item {key} is not in the search index" for key in np.setdiff1d(expected, found)]

    try:
        return consistently(store, compare)
    except Damaged as error:
        return [f"a segment of the search index is damaged: {error}"]


def _segment_differences(
    reader: Reader, segment: Segment, documents: Documents, through: int
) -> Iterator[str]:
    stored = {key: entry for live, (key, entry) in zip(reader.live, segment.entries(), strict=True) if live}
    for batch in batches(documents(list(stored))):
        for document, (key, entry) in zip(batch, Segment.build(batch).entries(), strict=True):
            indexed = stored.pop(key)
            wrong = [name for name in entry if entry[name] != indexed[name]]
            if wrong and document.seq <= through:
                yield f"item {key} differs from its entry in the search index: {', '.join(wrong)}"
    for key in stored:
        yield f"the search index has an item {key}, which does not exist"
