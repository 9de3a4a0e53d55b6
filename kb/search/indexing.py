"""Keeping the index equal to the items."""

import logging
from collections.abc import Collection, Iterable, Iterator

from django.db.models import Case, Max, QuerySet, Value, When
from django.db.models.functions import Concat

from kb.engine.search import Document, Index
from kb.engine.search.verifying import differences
from kb.models import Item, SeqCounter
from kb.protocol.batches import batched
from kb.search.store import DjangoStore

logger = logging.getLogger(__name__)

index = Index(DjangoStore())

RETRACTED = "retracted "  # before the kind of a retracted item, so that a search by kinds leaves it out
_KIND = Case(When(retracted__isnull=True, then="kind"), default=Concat(Value(RETRACTED), "kind"))
_LOOKUPS = ("id", "seq", "title", "body", "campaign__name", "run__name", _KIND, "outcome")  # as Document
_PAGE = 2_000


def rebuild_index() -> int:
    """Indexes every item anew and returns how many. Searches use the old index until it is done."""
    with SeqCounter.locked():
        index.clear()
        index.add(_every_document())
        return index.count()


def refresh_index() -> bool:
    """Rebuilds an index that another version wrote, or that a restore left out. Says whether it did."""
    if _is_current():
        return False
    with SeqCounter.locked():
        if _is_current():  # a report came between the two counts, or another process has rebuilt it
            return False
        logger.info("rebuilding the search index")
        rebuild_index()
    return True


def verify_index() -> Iterator[str]:
    """Each difference between the index and the items, as a sentence. Takes no lock."""
    through = Item.objects.aggregate(seq=Max("seq", default=0))["seq"]
    settled = Item.objects.filter(seq__lte=through)  # what changes while this runs is left for the next time

    keys = settled.values_list("id", flat=True).iterator(_PAGE)
    yield from differences(index.store, keys=keys, documents=documents_of, through=through)


def documents_of(ids: Collection[int]) -> Iterator[Document]:
    for some in batched(ids, _PAGE):
        yield from _documents(Item.objects.filter(pk__in=some))


def _is_current() -> bool:
    return not index.is_outdated() and index.count() == Item.objects.count()


def _every_document() -> Iterator[Document]:
    after = 0
    while page := list(_documents(Item.objects.filter(seq__gt=after).order_by("seq")[:_PAGE])):
        yield from page
        after = page[-1].seq


def _documents(items: QuerySet[Item]) -> Iterable[Document]:
    return map(Document._make, items.values_list(*_LOOKUPS))
