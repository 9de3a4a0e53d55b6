"""Keeps the table of tries equal to the items. The only code that writes it."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json, to_json

from kb import bulk
from kb.models import Item, Run, SeqCounter, StoredTry
from kb.protocol.batches import batched
from kb.protocol.joining import Keyed, Link, tries_at, tries_of
from kb.protocol.names import TRY_KINDS
from kb.protocol.tries import VERSION, Origin, Try

_COLUMNS = ["item_id", "run_id", "link", "seq", "version", "role", "outcome", "delta", "record"]
_PAGE = 2000
_PARTS = Q(kind__in=TRY_KINDS) | Q(kind="note", link__isnull=False)


def links_of(kind: str, ref: str, link: str | None) -> list[str]:
    """Those of the tries that a change to this item can change."""
    return [name for name in (link, ref if kind == "experiment" else None) if name]


def refresh(*, counter: SeqCounter, touched: Collection[tuple[int, str]]) -> None:
    """Derive the tries at these links again, each given with the id of its run."""
    if not touched:
        return
    origins = _origins({run for run, _ in touched})
    runs = {origin: pk for pk, origin in origins.items()}

    def load(links: Collection[Link]) -> Iterator[Keyed]:
        keys = [(link.link, runs[link[:3]]) for link in links]
        ids = bulk.ids_of(Item, ["link", "run_id"], keys)
        ids += bulk.ids_of(Item, ["run_id", "kind", "ref"], [(run, "experiment", ref) for ref, run in keys])
        return (
            (item["id"], item)
            for page in batched(set(ids), _PAGE)
            for item in Item.objects.filter(pk__in=page).as_json()
        )

    tries = tries_at({Link(*origins[run], link) for run, link in touched}, load)
    stale = {*touched, *((runs[one.origin], name) for one in tries for name in (one.link, one.ref))}
    for page in batched(_stored_ids(list(stale)), _PAGE):
        QuerySet[StoredTry](StoredTry).filter(pk__in=page).only("pk").delete()
    _insert(tries, runs=runs, seq=counter.seq)


def rebuild_if_outdated() -> bool:
    """Derives every try anew when another version stored them, or none did. Says whether it did."""
    if _is_current():
        return False
    with SeqCounter.locked() as counter:
        if _is_current():  # another process has just done it
            return False
        QuerySet[StoredTry](StoredTry).only("pk").delete()
        for pk, origin in _origins(None).items():
            _insert(_derived(pk), runs={origin: pk}, seq=counter.seq)
    return True


def stored_tries(*, after: int) -> Iterator[Try]:
    """Those that were derived after this `seq`."""
    rows = StoredTry.objects.filter(seq__gt=after) if after else StoredTry.objects.all()
    records = rows.order_by().values_list(Cast("record", TextField()), flat=True).iterator(_PAGE)
    # One parse for a page is several times quicker than one for each row.
    for page in batched(records, _PAGE):
        yield from map(Try.of_record, from_json(f"[{','.join(page)}]"))


def wordings_of(ids: Collection[int]) -> dict[int, list[str]]:
    return dict(StoredTry.objects.filter(pk__in=ids).values_list("pk", "record__wordings"))


def differences() -> Iterator[str]:
    """Each try that is not what its items give, as a sentence."""
    for run in Run.objects.order_by("pk").values_list("pk", flat=True):
        stored = dict(StoredTry.objects.filter(run=run).values_list("pk", "record"))
        for one in _derived(run):
            if comparable(stored.pop(one.id, None)) != comparable(one.as_record()):
                yield f"try {one.id} differs from its items"
        yield from (f"try {pk} comes from no item" for pk in stored)


def _is_current() -> bool:
    version = StoredTry.objects.values_list("version", flat=True).first()
    if version is not None:
        return version == VERSION
    return not Item.objects.filter(run__in=Run.objects.all(), kind__in=TRY_KINDS).exists()


def _derived(run: int) -> Iterator[Try]:
    return tries_of((item["id"], item) for item in Item.objects.filter(_PARTS, run=run).as_json())


def _stored_ids(keys: Sequence[tuple[int, str]]) -> list[int]:
    return bulk.ids_of(StoredTry, ["run_id", "link"], keys)


def _insert(tries: Iterable[Try], *, runs: dict[Origin, int], seq: int) -> None:
    rows = (
        (one.id, runs[one.origin], one.link, seq, VERSION, *one.logged[:3], one.as_record()) for one in tries
    )
    bulk.insert(StoredTry, _COLUMNS, rows)


def _origins(runs: Collection[int] | None) -> dict[int, Origin]:
    rows = Run.objects.all() if runs is None else Run.objects.filter(pk__in=runs)
    return {
        pk: (rig, ledger, name)
        for pk, rig, ledger, name in rows.values_list("pk", "ledger__rig__name", "ledger__name", "name")
    }


def comparable(record: object) -> object:
    """Postgres gives a large float back as a whole number."""
    return json.loads(to_json(record), parse_int=float)
