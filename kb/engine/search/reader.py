"""Reading stored segments, while another process may be merging them."""

from collections.abc import Callable
from typing import TypeVar

from kb.engine.search.arrays import Damaged, Mask
from kb.engine.search.cache import Part, cache
from kb.engine.search.documents import Columns, Scope
from kb.engine.search.ranking import Terms
from kb.engine.search.segment import Segment
from kb.engine.search.store import Listing, SegmentStore
from kb.engine.search.tokens import Tokens
from kb.protocol.caching import cached_property

Answer = TypeVar("Answer")


class Missing(Damaged):
    """A segment has no blob. That is damage if it is still listed; otherwise a merge has replaced it."""

    def __init__(self, segment: str) -> None:
        super().__init__("a part is missing")
        self.segment = segment


class Reader:
    """One listed segment, whose parts are loaded when needed. With `caching` they stay in memory."""

    def __init__(self, store: SegmentStore, listing: Listing, *, caching: bool = False) -> None:
        self.listing = listing
        self._store = store
        self._caching = caching

    @cached_property
    def live(self) -> Mask:
        return self.listing.live()

    @cached_property
    def columns(self) -> Columns:
        return self.part(Columns)

    def within(self, scope: Scope) -> Mask:
        return self.live & self.columns.within(scope)

    def part(self, kind: type[Part]) -> Part:
        part = cache.get(self._store.name, self.listing.id, kind)
        if part is None:
            part = self._load(kind)
            if self._caching:
                cache.put(self._store.name, self.listing.id, part)
        return part

    def whole(self) -> Segment:
        """The segment as the database has it, whatever the cache remembers."""
        return Segment(self._load(Columns), self._load(Tokens), self._load(Terms))

    def _load(self, kind: type[Part]) -> Part:
        blob = self._store.read(self.listing.id, kind.__name__)
        if blob is None:
            raise Missing(self.listing.id)
        return kind.unpack(blob)


def consistently(store: SegmentStore, read: Callable[[list[Reader]], Answer]) -> Answer:
    """`read` over the segments of one moment, newest first. It runs again if a merge overtakes it."""
    listings = store.listings()
    while True:
        cache.keep_only(store.name, {listing.id for listing in listings})
        listings.sort(key=lambda listing: listing.max_seq, reverse=True)
        try:
            return read([Reader(store, listing, caching=True) for listing in listings])
        except Missing as missing:
            listings = store.listings()
            if any(listing.id == missing.segment for listing in listings):
                raise
