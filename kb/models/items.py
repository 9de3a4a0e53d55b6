import contextlib
import json
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any

from django.db import models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Case, Q, When
from django.db.models.sql.compiler import SQLCompiler

from kb.bulk import Compiled
from kb.models.campaigns import Campaign
from kb.models.records import Record, RecordQuerySet
from kb.models.rigs import Event, Run
from kb.protocol.errors import NotFound
from kb.protocol.events import MAX_REF
from kb.protocol.items import MAX_TITLE
from kb.protocol.names import KINDS, OUTCOMES
from kb.protocol.times import stamp

# An item on the wire: each field's name, and its lookup.
_WIRE = {
    "id": "id",
    "seq": "seq",
    "campaign": "campaign__name",
    "rig": "run__ledger__rig__name",
    "ledger": "run__ledger__name",
    "run": "run__name",
    **{name: name for name in ("kind", "ref", "title", "body", "by", "url", "sub", "at", "updated_at")},
    **{name: name for name in ("outcome", "result", "link")},
}
_FIELDS = (*_WIRE, "verdict")
_TIMES = ("at", "updated_at")
_wire_values = attrgetter(*(lookup.replace("__", ".") for lookup in _WIRE.values()))


class _Stamp(models.Func):
    """`stamp` by the database, which spares making a datetime only to print it."""

    template = """to_char(%(expressions)s AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')"""
    output_field = models.TextField()

    def as_sqlite(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: Any) -> Any:
        # SQLite holds a time as text in UTC, with no fraction when that is 0.
        template = "replace(substr(%(expressions)s || '.000', 1, 23), ' ', 'T') || 'Z'"
        return self.as_sql(compiler, connection, template=template, **extra)


# Only the parts of a try have one. Asking a document's facts would parse its whole text.
_VERDICT = Case(When(link__isnull=False, then="facts__verdict"))
_COLUMNS = (*(_Stamp(name) if name in _TIMES else name for name in _WIRE.values()), _VERDICT)


class ItemQuerySet(RecordQuerySet["Item"]):
    def with_origin(self) -> "ItemQuerySet":
        return self.select_related("campaign", "run__ledger__rig")

    def require(self, pk: int) -> "Item":
        if item := self.with_origin().filter(pk=pk).first():
            return item
        raise NotFound(f"no item {pk}")

    def as_json(self) -> list[dict[str, Any]]:
        """As `Item.as_json`, without the cost of five model instances a row."""
        return _named(self.values_list(*_COLUMNS))


def _named(rows: Iterable[tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [dict(zip(_FIELDS, row, strict=True)) for row in rows]


class Item(Record):
    """One record of one run, as `kb.protocol.items` reads it from events. Only catch-up writes these."""

    seq = models.BigIntegerField(unique=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="items", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="items", db_index=False)
    kind = models.CharField(max_length=20, choices=[(kind, kind) for kind in KINDS])
    ref = models.CharField(max_length=MAX_REF)
    by = models.CharField(max_length=200)
    sub = models.CharField(max_length=40, null=True, blank=True)
    outcome = models.CharField(
        max_length=20, choices=[(name, name) for name in OUTCOMES], null=True, blank=True
    )
    link = models.CharField(max_length=MAX_REF, null=True, blank=True)
    at = models.DateTimeField()
    updated_at = models.DateTimeField()
    # The long fields come last: SQLite reads a row from its start.
    title = models.CharField(max_length=MAX_TITLE)
    url = models.TextField(null=True, blank=True)
    result = models.TextField(null=True, blank=True)
    events = models.JSONField(help_text="The numbers of the events that made or changed it.")
    facts = models.JSONField()
    body = models.TextField(blank=True)

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "kind", "ref"], name="one_item_of_a_ref")]
        indexes = [
            models.Index(fields=["campaign", "seq"], name="changes_of_a_folder"),
            models.Index(fields=["link", "run"], condition=Q(link__isnull=False), name="parts_of_a_try"),
        ]

    def __str__(self) -> str:
        return self.title

    def as_json(self) -> dict[str, Any]:
        item = dict(zip(_FIELDS, (*_wire_values(self), self.facts.get("verdict")), strict=True))
        return item | {name: stamp(item[name]) for name in _TIMES}

    def history(self) -> list[dict[str, Any]]:
        """The events that made or changed it, oldest first: the first and the newest 99."""
        numbers = self.events[:1] + self.events[1:][-99:]
        events = Event.objects.filter(ledger=self.run.ledger_id, number__in=numbers).order_by("number")
        return [
            {"event": number, "kind": kind, "at": data["at"], "actor": data["actor"]}
            for number, kind, data in events.values_list("number", "kind", "data")
        ]


@cache  # not at import, when the related models are not ready
def _every_item() -> Compiled:
    return Compiled(Item.objects.values_list(*_COLUMNS))


def items_as_json(pks: Collection[int]) -> list[dict[str, Any]]:
    """As `filter(pk__in=pks).as_json()`, in any order."""
    return _named((*row, verdict and json.loads(verdict)) for *row, verdict in _every_item().rows_of(pks))


class SeqCounter(models.Model):
    """The one row that hands out `seq`.

    Postgres sequences commit out of order, so a reader's cursor could pass an item that is not visible
    yet. Whoever writes items holds this row's lock until commit, which makes `seq` order commit order.
    """

    seq = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_store")]

    def __str__(self) -> str:
        return f"seq {self.seq}"

    @classmethod
    @contextlib.contextmanager
    def locked(cls) -> Iterator["SeqCounter"]:
        with transaction.atomic():
            yield cls.objects.select_for_update().get_or_create(pk=1)[0]


Store = SeqCounter  # its released name
