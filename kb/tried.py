"""Whether an idea was tried in any run that control has filed."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

from kb import search
from kb.access import Access
from kb.engine.tried import Answer, Catalog, Link, Past, Wire, ask
from kb.engine.tried.catalog import KINDS, forget
from kb.models import Campaign, Item, Run
from kb.protocol.items.wire import SettingChange
from kb.search.meaning import forget_encoded, of_tries

_PAGE = 2000
# Together these tell an item of this store from one with the same id in a store that replaced it.
_MARKS = ("seq", "pk", "ref", "run__ledger__opened_at")


def tried(
    *,
    q: str = "",
    campaigns: list[str] | None,
    limit: int = 10,
    campaign: str | None = None,
    run: str | None = None,
    diff: str | None = None,
    changes: Sequence[SettingChange] | None = None,
) -> Answer:
    """From the folders in `campaigns`, or every folder for None. `campaign` and `run` are the asker's own."""
    return ask(past(campaigns), q=q, limit=limit, diff=diff, changes=changes, campaign=campaign, run=run)


def tried_by(
    access: Access, *, campaigns: list[str] | None = None, campaign: str | None = None, **asked: Any
) -> Answer:
    """As `tried`, within what the caller may read. An empty list of folders is all of that."""
    own = access.campaign or (campaign and Campaign.objects.require(access.require(campaign)).name)
    return tried(campaigns=access.within(campaigns), campaign=own or None, **asked)


def past(folders: Collection[str] | None) -> Past:
    """The tries of these folders as they stand now. None is every folder."""
    named = Campaign.objects.all() if folders is None else Campaign.objects.filter(name__in=folders)
    aliases = [
        names for lists in named.exclude(aliases=[]).values_list("aliases", flat=True) for names in lists
    ]
    meaning = of_tries()
    catalog = _follower.caught_up(meaning.fingerprint if meaning else None)
    within = None if folders is None else frozenset(folders)
    return Past(search.index, _load, _linked, within, catalog=catalog, aliases=aliases, meaning=meaning)


class _Follower:
    """Keeps this process's catalog level with the items, by their `seq`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._catalog = Catalog()
        self._newest: tuple[Any, ...] | None = None  # the marks of the last item that it saw
        self._encoder: str | None = None

    def caught_up(self, encoder: str | None) -> Catalog:
        with self._lock:
            newest = Item.objects.order_by("-seq").values_list(*_MARKS).first()
            another_encoder = encoder and self._encoder not in (None, encoder)
            if another_encoder or (newest != self._newest and not self._is_the_same_store()):
                self._catalog, self._newest = Catalog(), None
            self._encoder = encoder or self._encoder
            if newest and newest != self._newest:
                self._read(after=self._newest[0] if self._newest else 0, through=newest[0])
                if self._catalog.holds_erased_text:
                    forget()
                    forget_encoded()
                    self._catalog, self._newest = Catalog(), None
                    self._read(after=0, through=newest[0])
                self._newest = newest
            return self._catalog

    def _is_the_same_store(self) -> bool:
        """False after a backup was restored under a running server."""
        if self._newest is None:
            return False
        now = Item.objects.filter(pk=self._newest[1]).values_list(*_MARKS).first()
        return now is not None and now[0] >= self._newest[0] and now[1:] == self._newest[1:]

    def _read(self, *, after: int, through: int) -> None:
        changed = Item.objects.filter(seq__lte=through, kind__in=KINDS).order_by("seq")
        while page := changed.filter(seq__gt=after)[:_PAGE].as_json():
            self._catalog.put((item["id"], item) for item in page)
            after = page[-1]["seq"]


_follower = _Follower()


def _load(ids: Sequence[int]) -> list[Wire]:
    return list(Item.objects.filter(pk__in=ids).in_use().as_json())


def _linked(links: Collection[Link]) -> list[Wire]:
    runs = Run.objects.filter(name__in={link.run for link in links})
    runs = runs.filter(ledger__name__in={link.ledger for link in links})
    notes = Item.objects.filter(run__in=runs, link__in={link.link for link in links}, kind="note")
    return list(notes.as_json())
