"""The index: immutable segments in a store, with removed documents masked until a merge drops them."""

import math
import secrets
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from operator import attrgetter

import numpy as np
import Stemmer

from kb.engine.search import queries
from kb.engine.search.arrays import Mask
from kb.engine.search.cache import cache
from kb.engine.search.documents import EVERYTHING, Document, Scope
from kb.engine.search.queries import Cosines, MatchPage, ScoredKey
from kb.engine.search.reader import Missing, Reader, consistently
from kb.engine.search.rule import query_words
from kb.engine.search.segment import Segment
from kb.engine.search.store import Listing, SegmentStore
from kb.text.terms import query_terms

# Raise the first number with any change to what a segment holds. The stems and case folding of a
# stored segment must also be those that queries get.
VERSION = f"3 stemmer-{Stemmer.version()} unicode-{unicodedata.unidata_version}"

# Sizes are in characters of text. They bound the memory and the time of any one write.
BATCH_SIZE = 4_000_000  # the most that is indexed at once
FULL_SIZE = 16_000_000  # a segment this large is not merged again
MERGE_SIZE = 20_000_000  # the most that is merged at once
SMALL_SIZE = 8_000  # segments up to this size share the lowest tier
FAN_IN = 4  # a tier is merged when it has this many segments, and each tier's are this much larger
BACKLOG = 64  # so many segments may wait for `merge_next`. Each adds a little to every search
_DOCUMENT_SIZE = 200  # what a document counts for besides its text


class Index:
    """Cheap to make for each use. Write only inside a transaction that keeps other writers out."""

    def __init__(self, store: SegmentStore) -> None:
        self.store = store

    def add(self, documents: Iterable[Document], *, merge_later: bool = False) -> None:
        """Indexes `documents`, in any order of seq. Each replaces any earlier one with its key.

        With `merge_later` the caller sees to `merge_next`, and this merges only if that falls far behind.
        """
        for batch in batches(documents):
            self.remove([document.key for document in batch])
            self.store.insert(*_packed(Segment.build(batch), size=sum(map(_size, batch))))
            while due := _due_for_merging(self.store.listings(), tolerated=BACKLOG if merge_later else 0):
                self._replace(due, *self._merged(due))

    def merge_next(self, writing: Callable[[], AbstractContextManager[object]]) -> bool:
        """Does one merge that is due, if any, and says whether there may be more.

        Call it outside a transaction. It keeps other writers out, with `writing`, only to store the result.
        """
        due = _due_for_merging(self.store.listings())
        if not due:
            return False
        try:
            listing, parts = self._merged(due)
        except Missing as missing:
            if any(listing.id == missing.segment for listing in self.store.listings()):
                raise
            return True  # a writer has replaced it meanwhile
        with writing():
            now = {listing.id: listing for listing in self.store.listings()}
            if all(old.id in now for old in due):
                # Documents that were removed during the merge are in the new segment, and are masked there.
                live = np.concatenate([now[old.id].live()[old.live()] for old in due])
                removed = b"" if live.all() else np.packbits(~live).tobytes()
                self._replace(due, listing._replace(removed=removed), parts)
        return True

    def remove(self, keys: Collection[int]) -> None:
        wanted = np.fromiter(keys, np.int64)
        listings = self.store.listings()
        cache.keep_only(self.store.name, {listing.id for listing in listings})
        for listing in listings:
            if np.any((listing.min_key <= wanted) & (wanted <= listing.max_key)):
                # Small segments are cached: most overlap these keys, so each report would load them again.
                reader = Reader(self.store, listing, caching=listing.size < BATCH_SIZE)
                if (found := np.isin(reader.columns.keys, wanted)).any():
                    self._mask(reader, found)

    def purge(self, keys: Collection[int] | None = None) -> None:
        """Removes `keys`, and rewrites each segment with any version of them: none of their words stay.

        With no keys it rewrites every segment that holds a removed document. To keep a document's new text,
        purge its key first and then add it.
        """
        if keys is not None:
            self.remove(keys)
        for listing in self.store.listings():
            if listing.removed and (
                keys is None or np.isin(Reader(self.store, listing).columns.keys, list(keys)).any()
            ):
                self._replace([listing], *self._merged([listing]))
        cache.keep_only(self.store.name, {listing.id for listing in self.store.listings()})

    def clear(self) -> None:
        self.store.delete([listing.id for listing in self.store.listings()])

    def count(self) -> int:
        return sum(listing.live_documents for listing in self.store.listings())

    def is_outdated(self) -> bool:
        """Whether another version wrote it. If so, clear it and add every document again."""
        return any(listing.version != VERSION for listing in self.store.listings())

    def every_word(
        self, query: str, scope: Scope = EVERYTHING, *, limit: int, offset: int = 0, count: bool = False
    ) -> MatchPage:
        """The documents that meet the every-word rule, newest first. Counting has to read every segment."""
        words, page = query_words(query), slice(offset, offset + limit)
        return consistently(
            self.store, lambda readers: queries.every_word(readers, words, scope, page, count)
        )

    def ranked(
        self,
        query: str,
        scope: Scope = EVERYTHING,
        *,
        limit: int,
        offset: int = 0,
        count: bool = False,
        closeness: Cosines | None = None,
    ) -> MatchPage:
        """The documents with any term of `query`, by BM25. With no term to rank by, as `every_word`."""
        terms, page = query_terms(query), slice(offset, offset + limit)
        if not terms:
            return self.every_word(query, scope, limit=limit, offset=offset, count=count)
        return consistently(
            self.store, lambda readers: queries.ranked(readers, terms, scope, page, count, closeness)
        )

    def ranked_by_terms(
        self, terms: Iterable[str], scope: Scope = EVERYTHING, *, limit: int
    ) -> list[ScoredKey]:
        """As `ranked`, for a caller that picks its own terms from those that `terms_of` gives."""
        distinct, page = sorted(set(terms)), slice(0, limit)
        return consistently(
            self.store, lambda readers: queries.ranked(readers, distinct, scope, page)
        ).matches

    def _mask(self, reader: Reader, removed: Mask) -> None:
        live = reader.live & ~removed
        if not live.any():
            self.store.delete([reader.listing.id])
        elif not np.array_equal(live, reader.live):
            self.store.set_removed(reader.listing.id, np.packbits(~live).tobytes())

    def _merged(self, listings: Sequence[Listing]) -> tuple[Listing, dict[str, bytes]]:
        readers = [Reader(self.store, listing) for listing in listings]
        return _packed(
            Segment.merge([reader.whole() for reader in readers], [reader.live for reader in readers]),
            size=sum(listing.live_size for listing in listings),
        )

    def _replace(self, old: Sequence[Listing], new: Listing, parts: dict[str, bytes]) -> None:
        self.store.delete([listing.id for listing in old])
        self.store.insert(new, parts)


def _packed(segment: Segment, *, size: int) -> tuple[Listing, dict[str, bytes]]:
    """What the store keeps. Storing copies each blob twice more, so callers free `segment` first."""
    keys, seqs = segment.columns.keys, segment.columns.seqs
    listing = Listing(
        id=secrets.token_hex(16),
        version=VERSION,
        documents=len(keys),
        size=size,
        min_key=int(keys.min()),
        max_key=int(keys.max()),
        max_seq=int(seqs.max()),
        removed=b"",
    )
    return listing, {type(part).__name__: part.pack() for part in segment}


def _size(document: Document) -> int:
    return _DOCUMENT_SIZE + len(document.title) + len(document.body)


def batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: dict[int, Document] = {}
    size = 0
    for document in documents:
        batch[document.key] = document
        size += _size(document)
        if size >= BATCH_SIZE:
            yield list(batch.values())
            batch, size = {}, 0
    if batch:
        yield list(batch.values())


def _due_for_merging(listings: Iterable[Listing], *, tolerated: int = 0) -> list[Listing]:
    """Segments of like size that should become one, so that each document is rewritten only a few times."""
    growing = [listing for listing in listings if listing.live_size < FULL_SIZE]
    if len(growing) <= tolerated:
        return []
    for _, tier in groupby(sorted(growing, key=attrgetter("live_size")), key=_tier):
        due: list[Listing] = []
        together = 0
        for listing in tier:
            if together + listing.live_size > MERGE_SIZE:
                return due if len(due) > 1 else []  # the segments still to come are no smaller
            due.append(listing)
            together += listing.live_size
            if together >= FULL_SIZE:
                return due
        if len(due) >= FAN_IN:
            return due
    return []


def _tier(listing: Listing) -> int:
    return math.ceil(math.log(max(listing.live_size / SMALL_SIZE, 1), FAN_IN))
