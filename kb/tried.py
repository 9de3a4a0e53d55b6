"""Whether an idea was tried in any run that control has filed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from kb import search, try_store
from kb.access import Access
from kb.engine.tried import Answer, Asker, Past, ask
from kb.engine.tried.answers import evidence_of
from kb.engine.tried.catalog import LESSONS, Catalog, Follower, Position
from kb.models import Campaign, Item, Run, StoredTry
from kb.protocol.joining import Wire
from kb.protocol.names import TRY_KINDS
from kb.protocol.tries import Try
from kb.search.meaning import forget_encoded, of_tries

# Together these tell an item of this store from one with the same id in a store that replaced it.
_POSITION = ("seq", "pk", "ref", "run__ledger__opened_at")


def tried(
    *, campaigns: list[str] | None, campaign: str | None = None, run: str | None = None, **asked: Any
) -> Answer:
    """From the folders in `campaigns`, or every folder for None. `campaign` and `run` are the asker's own."""
    return ask(Asker(past(campaigns), campaign, run), **asked)


def tried_by(
    access: Access, *, campaigns: list[str] | None = None, campaign: str | None = None, **asked: Any
) -> Answer:
    """As `tried`, within what the caller may read. An empty list of folders is all of that."""
    own = access.campaign or (campaign and Campaign.objects.require(access.require(campaign)).name)
    return tried(campaigns=access.within(campaigns), campaign=own or None, **asked)


def past(folders: Collection[str] | None) -> Past:
    """The tries of these folders as they stand now. None is every folder."""
    named = Campaign.objects.all() if folders is None else Campaign.objects.filter(name__in=folders)
    aliases = dict(named.exclude(aliases=[]).values_list("name", "aliases"))
    meaning = of_tries()
    catalog = _follower.caught_up(_STORE, encoder=meaning and meaning.fingerprint)
    return Past(
        catalog, _STORE, None if folders is None else frozenset(folders), aliases, named.guides(), meaning
    )


def tries_of(items: Iterable[Item]) -> dict[Item, Try]:
    """The try that each experiment or attempt is half of, weighed. Retracted ones are left out."""
    halves = [item for item in items if item.kind in TRY_KINDS]
    if not halves:
        return {}
    links = {item: (item.run_id, item.link or item.ref) for item in halves}
    runs, names = map(set, zip(*links.values(), strict=True))
    stored = StoredTry.objects.filter(run__in=runs, link__in=names)
    rows = list(stored.values_list("run", "link", "pk", "run__campaign__name"))
    known = past({campaign for *_, campaign in rows})
    tries = {(run, link): known.with_id(pk) for run, link, pk, _ in rows}
    return {item: one for item in halves if (one := tries.get(links[item]))}


def try_of(item: Item) -> Try | None:
    return tries_of([item]).get(item)


def evidence_in(item: Item) -> dict[str, Any]:
    """The fields that an item gains for being half of a try."""
    return dict(evidence_of(one)) if (one := try_of(item)) else {}


class _Database:
    index = search.index

    def position(self) -> Position | None:
        return Item.objects.order_by("-seq").values_list(*_POSITION).first()

    def continues(self, earlier: Position) -> bool:
        """False after a backup was restored under a running server."""
        now = Item.objects.filter(pk=earlier[1]).values_list(*_POSITION).first()
        return now is not None and now[0] >= earlier[0] and now[1:] == earlier[1:]

    def changes(self, after: Position | None, catalog: Catalog) -> Iterator[Try | Wire]:
        yield from try_store.stored_tries(after=after[0] if after else 0)
        changed = (
            Item.objects.filter(seq__gt=after[0]) if after else Item.objects.filter(run__in=Run.objects.all())
        )
        yield from changed.filter(kind="run").as_json()

    def load(self, keys: Sequence[int]) -> dict[int, Wire]:
        return {item["id"]: item for item in Item.objects.filter(pk__in=keys).in_use().as_json()}

    def notes_about(self, ids: Collection[int]) -> list[Wire]:
        return list(Item.objects.filter(link__in=[f"#{pk}" for pk in ids], kind="note").in_use().as_json())

    def lessons(self, folder: str, most: int) -> list[Wire]:
        notes = Item.objects.filter(run__campaign__name=folder, kind="note").in_use().order_by("-seq")
        others = notes.filter(sub__in=LESSONS[1:], link=None).exclude(ref__startswith="rn-")
        return [*notes.filter(sub=LESSONS[0])[:most].as_json(), *others[:most].as_json()]


_STORE = _Database()
_follower = Follower(forget_encoded)
