import contextlib
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from operator import attrgetter
from typing import Any, cast

from django.db import models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Case, Q, When
from django.db.models.sql.compiler import SQLCompiler

from kb.bulk import Compiled
from kb.models.campaigns import Campaign
from kb.models.records import ReadOnlyModel, ReadOnlyQuerySet
from kb.models.rigs import Event, Run
from kb.protocol.answers import HistoryEntry
from kb.protocol.errors import NotFound
from kb.protocol.events import MAX_REF
from kb.protocol.items import MAX_TITLE
from kb.protocol.items.wire import KINDS_WITH_FACTS, WireItem, from_facts
from kb.protocol.names import KINDS, OUTCOMES
from kb.protocol.times import stamp

_ELSEWHERE = {
    "campaign": "campaign__name",
    "rig": "run__ledger__rig__name",
    "ledger": "run__ledger__name",
    "run": "run__name",
}
_AMONG_FACTS = ("verdict", "changes", "base", "idea", "running", "dropped", "opening", "wordings")
# The lookup of each other field of a wire item.
_WIRE = {name: _ELSEWHERE.get(name, name) for name in WireItem.__annotations__ if name not in _AMONG_FACTS}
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


# Only for some kinds, since a document's facts hold its whole text.
_FACTS = Case(When(kind__in=KINDS_WITH_FACTS, then="facts"))
_COLUMNS = (*(_Stamp(name) if name in _TIMES else name for name in _WIRE.values()), _FACTS)


class ItemQuerySet(ReadOnlyQuerySet["Item"]):
    def with_origin(self) -> "ItemQuerySet":
        return self.select_related("campaign", "run__ledger__rig")

    def in_folders(self, folders: Collection[str] | None) -> "ItemQuerySet":
        """None is every folder."""
        return self if folders is None else self.filter(campaign__name__in=folders)

    def in_use(self) -> "ItemQuerySet":
        return self.filter(retracted__isnull=True)

    def marked(self) -> "ItemQuerySet":
        """Retracted or doubted."""
        return self.filter(Q(retracted__isnull=False) | Q(doubted__isnull=False), corrected__isnull=False)

    def require(self, pk: int) -> "Item":
        if item := self.with_origin().filter(pk=pk).first():
            return item
        raise NotFound(f"no item {pk}")

    def as_json(self) -> list[WireItem]:
        """As `Item.as_json`, without the cost of five model instances a row."""
        return [_on_the_wire(values, facts) for *values, facts in self.values_list(*_COLUMNS)]


def _on_the_wire(values: Iterable[Any], facts: dict[str, Any] | None) -> WireItem:
    item = dict(zip(_WIRE, values, strict=True), **from_facts(facts or {}))
    item["doubted"] = item["doubted"] or []
    return cast(WireItem, item)


class Item(ReadOnlyModel):
    """One record of one run, as `kb.protocol.items` reads it from events. Only `item_store` writes these."""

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
    # What the owner's corrections say of it. All are null for an item that none has touched.
    retracted = models.JSONField(null=True, blank=True, help_text="{why, by, at}")
    doubted = models.JSONField(null=True, blank=True, help_text="The retracted items that it rests on.")
    erased = models.JSONField(null=True, blank=True, help_text="Fingerprints of its redacted texts.")
    tag = models.JSONField(null=True, blank=True, help_text="What the tags of its try add up to.")
    corrected = models.BigIntegerField(null=True, blank=True, help_text="Orders the corrections, for rigs.")

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "kind", "ref"], name="one_item_of_a_ref")]
        permissions = [("correct_item", "Can retract, reinstate, redact, move and archive")]
        indexes = [
            models.Index(fields=["campaign", "seq"], name="changes_of_a_folder"),
            models.Index(fields=["link", "run"], condition=Q(link__isnull=False), name="parts_of_a_try"),
            models.Index(fields=["corrected"], condition=Q(corrected__isnull=False), name="corrected_items"),
        ]

    def __str__(self) -> str:
        return self.title

    def as_json(self) -> WireItem:
        item = _on_the_wire(_wire_values(self), self.facts if self.kind in KINDS_WITH_FACTS else None)
        item.update({"at": stamp(self.at), "updated_at": stamp(self.updated_at)})
        return item

    def diff(self) -> str | None:
        """An attempt's diff, which is also its experiment's."""
        if self.kind == "experiment" and self.link:
            attempt = self.run.items.filter(kind="attempt", ref=self.link).first()
            return attempt.diff() if attempt else None
        return self.facts.get("diff")

    def history(self) -> list[HistoryEntry]:
        """The events that made or changed it, oldest first: the first and the newest 99."""
        numbers = self.events[:1] + self.events[1:][-99:]
        events = Event.objects.filter(ledger=self.run.ledger_id, number__in=numbers).order_by("number")
        return [
            {"event": number, "kind": kind, "at": data["at"], "actor": data["actor"]}
            for number, kind, data in events.values_list("number", "kind", "data")
        ]


_EVERY_ITEM = Compiled(lambda: Item.objects.values_list(*_COLUMNS))
_JSON_FIELDS = [field.name for field in Item._meta.fields if isinstance(field, models.JSONField)]
_JSON_COLUMNS = [place for place, name in enumerate([*_WIRE, "facts"]) if name in _JSON_FIELDS]


def items_as_json(pks: Collection[int]) -> list[WireItem]:
    """As `filter(pk__in=pks).as_json()`, in any order."""
    ids = ", ".join(f"{pk:d}" for pk in pks)
    rows = list(map(list, _EVERY_ITEM.rows(ending=f"WHERE kb_item.id IN ({ids})"))) if pks else []
    for row, place in product(rows, _JSON_COLUMNS):
        if row[place]:
            row[place] = json.loads(row[place])
    return [_on_the_wire(values, facts) for *values, facts in rows]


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
