"""The places besides events and items in which a redacted text would linger."""

import logging
import secrets
from collections.abc import Callable, Collection
from typing import Any

from django.db import OperationalError, connection
from django.db.models import QuerySet

from grants.models import AuditEntry
from kb.models.search import VectorBlock
from kb.protocol.erasing import erased
from kb.search import index
from kb.search.blocks import BLOCK_ITEMS, Block
from kb.search.indexing import documents_of

logger = logging.getLogger(__name__)


def rewrite(rows: QuerySet[Any], field: str, change: Callable[[Any], Any]) -> int:
    """Through a plain queryset, since the manager of a record refuses every edit. Returns how many."""
    changed = {
        pk: new for pk, old in rows.values_list("pk", field).iterator(200) if (new := change(old)) != old
    }
    for pk, value in changed.items():
        QuerySet(rows.model).filter(pk=pk).update(**{field: value})
    return len(changed)


def erase_from_audit_log(fingerprints: Collection[str]) -> None:
    rewrite(AuditEntry.objects.all(), "details", lambda value: erased(value, fingerprints))


def purge(ids: Collection[int]) -> None:
    """Index these items anew, leaving no earlier version in any segment, and drop their vectors."""
    index.purge(ids)
    index.add(documents_of(ids))
    for row in VectorBlock.objects.filter(number__in={pk // BLOCK_ITEMS for pk in ids}):
        block = Block.unpack(bytes(row.data))
        kept = {
            pk: vector for pk, vector in zip(block.ids.tolist(), block.vectors, strict=True) if pk not in ids
        }
        row.delete()
        if kept:
            row.id, row.items, row.data = secrets.token_hex(16), len(kept), Block.build(kept).pack()
            row.save(force_insert=True)


def compact_database() -> None:
    """SQLite keeps old text in its log, and in pages that were freed before it was told to wipe them."""
    if connection.vendor != "sqlite":
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except OperationalError:
        busy = True
    if busy:
        logger.warning("redacted text may remain in the database's files: run VACUUM on it")
