"""The index's tables in control's database."""

from collections.abc import Mapping, Sequence

from kb import bulk
from kb.engine.search.store import Listing
from kb.models.search import SearchPart, SearchSegment

_LISTINGS = bulk.Compiled(lambda: SearchSegment.objects.values_list(*Listing._fields))


class DjangoStore:
    name = "control"

    def listings(self) -> list[Listing]:
        return [Listing(*row) for row in _LISTINGS.rows()]

    def read(self, segment: str, part: str) -> bytes | None:
        return bulk.read_blob(SearchPart.objects.filter(segment=segment, name=part).values_list("data"))

    def insert(self, listing: Listing, parts: Mapping[str, bytes]) -> None:
        SearchSegment.objects.create(**listing._asdict())
        rows = [(listing.id, name, data) for name, data in parts.items()]
        bulk.insert_raw(SearchPart._meta.db_table, ["segment_id", "name", "data"], rows, binary=True)

    def set_removed(self, segment: str, removed: bytes) -> None:
        SearchSegment.objects.filter(pk=segment).update(removed=removed)

    def delete(self, segments: Sequence[str]) -> None:
        # Only ids: with a signal listener installed, Django loads the rows that it deletes.
        SearchPart.objects.filter(segment__in=segments).only("pk").delete()
        SearchSegment.objects.filter(pk__in=segments).delete()
