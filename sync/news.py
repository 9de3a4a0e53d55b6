"""What control has for each waiting rig, worked out for any number of rigs in a few queries.

A rig says what it has `Seen`, and its news is the difference between that and the database. Nothing is
queued, so a wake-up that is lost only delays the news until the next look.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from hashlib import blake2b
from typing import NamedTuple, Self

from django.db.models import Max
from django.utils import timezone
from typing_extensions import TypedDict

from briefings.models import Command
from grants.models import AuditEntry, Grant
from kb.models import Campaign, Item, Rig, Run, SeqCounter
from kb.protocol.errors import Refusal
from kb.tags import IDEA_KINDS

# Noting every sign of life from every rig would keep SQLite's one writer busy.
SEEN_EVERY = timedelta(seconds=30)
# So many of the newest changes are searched to see which run made them. For older ones, any change to a
# folder counts as news for all its readers, which at worst costs a rig one empty sync.
RECENT_CHANGES = 2000

# The owner's actions that may concern any rig. They are rare, so every rig is told to look.
_ACTIONS_FOR_ALL = ["campaign_saved", "mcp_server_added", "mcp_server_removed", *IDEA_KINDS, "evidence_set"]


class Seen(NamedTuple):
    """The state of control that a rig has been told of. All but `seq` are digests."""

    seq: int
    commands: str  # those pending, or empty
    runs: str  # the rig's runs, their status and the folders that each may read
    general: str  # corrections, campaigns and MCP servers

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> Self:
        if found := re.fullmatch(r"([0-9]{1,18})\.(\w*)\.(\w+)\.(\w+)", text[:100], re.ASCII):
            return cls(int(found[1]), found[2], found[3], found[4])
        raise Refusal("seen: must be the `next` of an earlier answer")


class NewsAnswer(TypedDict):
    changed: bool
    runs: list[str]
    next: str


class News(NamedTuple):
    """What one rig has yet to be told, up to `seen`."""

    rig_id: int
    seen: Seen = Seen(0, "", "", "")
    wants_items: bool = True
    urgent: bool = False  # its commands, runs or grants changed
    changed: bool = False  # that, or something general
    runs: frozenset[str] = frozenset()  # those that have new items to fetch

    @property
    def is_empty(self) -> bool:
        return not (self.changed or self.runs)

    def answer(self) -> NewsAnswer:
        return {"changed": self.changed, "runs": sorted(self.runs), "next": str(self.seen)}


class _Reader(NamedTuple):
    run_id: int
    name: str
    status: str
    folders: dict[int, int]  # each folder that it may read, and the id of the grant (0 for its own)


def brought_up_to_date(waiting: Sequence[News]) -> list[News]:
    """Each rig's news, with what has happened since its `seen` added."""
    # Read first. Whatever commits during the other queries has a higher seq, and is found at the next look.
    seq = SeqCounter.objects.values_list("seq", flat=True).first() or 0
    rig_ids = {news.rig_id for news in waiting}
    pending = defaultdict(list)
    for rig_id, pk in Command.objects.pending().order_by("pk").values_list("rig", "pk"):
        pending[rig_id].append(pk)
    readers = _readers(rig_ids)
    general = _digest(_general_state())
    changes = _Changes(after=min(news.seen.seq for news in waiting), through=seq)

    def updated(news: News) -> News:
        before, runs = news.seen, readers[news.rig_id]
        commands = _digest(pending[news.rig_id]) if news.rig_id in pending else ""
        now = Seen(seq, commands, _digest(runs), general)
        restored = seq < before.seq  # from a backup
        urgent = news.urgent or commands not in ("", before.commands) or now.runs != before.runs
        changed = news.changed or urgent or restored or general != before.general
        fresh = {run.name for run in runs if news.wants_items and changes.reach(run, after=before.seq)}
        return News(news.rig_id, now, news.wants_items, urgent, changed, news.runs | fresh)

    return [updated(news) for news in waiting]


def seen_lately(rig: Rig) -> bool:
    return rig.last_seen_at is not None and timezone.now() - rig.last_seen_at < SEEN_EVERY


def note_seen(rig_ids: Collection[int]) -> None:
    Rig.objects.filter(pk__in=rig_ids).update(last_seen_at=timezone.now())


class _Changes:
    """Which runs changed which folders, between two values of `seq`."""

    def __init__(self, *, after: int, through: int) -> None:
        self._start = max(after, through - RECENT_CHANGES)
        self._folder_seqs = dict(Campaign.objects.values_list("pk", "seq")) if after < self._start else {}
        self._newest: defaultdict[int, dict[int, int]] = defaultdict(dict)
        if self._start < through:
            recent = Item.objects.filter(seq__gt=self._start, seq__lte=through)
            for folder, run, seq in recent.values_list("campaign", "run", "seq").order_by("seq"):
                self._newest[folder][run] = seq

    def reach(self, reader: _Reader, *, after: int) -> bool:
        """Whether the run's feed has anything newer than `after`. It never has the run's own items."""
        if reader.status != "running":
            return False
        if after < self._start:
            return any(self._folder_seqs.get(folder, 0) > after for folder in reader.folders)
        return any(
            seq > after and run != reader.run_id
            for folder in reader.folders.keys() & self._newest.keys()
            for run, seq in self._newest[folder].items()
        )


def _readers(rig_ids: Collection[int]) -> defaultdict[int, list[_Reader]]:
    granted: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for campaign, reads, pk in Grant.objects.order_by("pk").values_list("campaign", "reads", "pk"):
        granted[campaign][reads] = pk
    runs = Run.objects.filter(ledger__rig__in=rig_ids, ledger__closed_at=None, campaign__isnull=False)
    fields = ("ledger__rig", "campaign", "pk", "name", "status")
    readers = defaultdict(list)
    for rig_id, campaign, pk, name, status in sorted(runs.exclude(status="closed").values_list(*fields)):
        readers[rig_id].append(_Reader(pk, name, status, {campaign: 0, **granted[campaign]}))
    return readers


def _general_state() -> object:
    corrected = Item.objects.filter(corrected__isnull=False).aggregate(newest=Max("corrected"))["newest"]
    # A count and not the newest id, since Postgres may commit a lower id later.
    return corrected, AuditEntry.objects.filter(action__in=_ACTIONS_FOR_ALL).count()


def _digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=8).hexdigest()
