"""Finds what has happened since each address was last checked, and stores an alert for it."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from briefings.models import Alert, AlertAddress
from kb.engine.tried import RunTries
from kb.engine.tried.sentences import WITHIN_NOISE
from kb.models import Item, Rig, Run
from kb.protocol.outcomes import percent
from kb.protocol.text import cut
from kb.protocol.times import stamp
from kb.protocol.tries import Try
from kb.tried import past
from sync.imports.history import RECEIPT
from thermite.alerts.addresses import newest_seq

STREAK = 3
AWAY_FOR = timedelta(minutes=5)  # longer than a reboot
STALE_AFTER = timedelta(days=3)
KEPT_FOR = timedelta(days=30)  # far past STALE_AFTER, so that nothing is found again once it is deleted
# A longer gap between two checks means that control was stopped, and no rig or loop could report to it.
STOPPED_AFTER = timedelta(minutes=2)


class DueAlert(NamedTuple):
    kind: str
    name: str  # unique among alerts of its kind, so that each is sent once
    title: str
    body: str
    page: str
    item_id: int | None = None

    def as_alert(self, address: AlertAddress, now: datetime) -> Alert:
        said = {"title": self.title, "body": self.body, "page": self.page, "item_id": self.item_id}
        return Alert(address=address, key=f"{self.kind}:{self.name}", due_at=now, **said)


def find_alerts() -> None:
    alerts_of = cache(_alerts_of_run)  # each address would read the same runs
    addresses, now, through = list(AlertAddress.objects.all()), timezone.now(), newest_seq()
    for address in addresses:
        if now - (address.checked_at or address.added_at) > STOPPED_AFTER:
            address.resumed_at = now
        since = max(address.added_at, now - STALE_AFTER)
        found = [
            alert
            for run in _runs_with_results(after=address.checked_through)
            for attempt, alert in alerts_of(run)
            if attempt.seq > address.checked_through and _is_news(run, attempt, since)
        ]
        if not address.resumed_at or now - address.resumed_at > AWAY_FOR:
            found += [*_rigs_away(since, now), *_silent_runs(address, since, now)]
        _store(address, [alert for alert in found if alert.kind in address.kinds], now, through)


@transaction.atomic
def _store(address: AlertAddress, found: list[DueAlert], now: datetime, through: int) -> None:
    checked = {"checked_at": now, "checked_through": through, "resumed_at": address.resumed_at}
    if AlertAddress.objects.filter(pk=address.pk).update(**checked):  # unless it was removed meanwhile
        Alert.objects.bulk_create([alert.as_alert(address, now) for alert in found], ignore_conflicts=True)
        address.alerts.filter(raised_at__lt=now - KEPT_FOR).delete()


def _watched_runs() -> QuerySet[Run]:
    listed = Run.objects.with_origin().filter(campaign__isnull=False, campaign__archived_at=None)
    return listed.filter(retracted__isnull=True).order_by("pk")


def _runs_with_results(*, after: int) -> QuerySet[Run]:
    changed = Item.objects.filter(seq__gt=after, kind="attempt", outcome__in=["won", "broken", "unclear"])
    return _watched_runs().filter(pk__in=changed.values("run"))


def _tries_of(run: Run) -> RunTries | None:
    return past([str(run.campaign)]).runs.get(run.origin)


def _alerts_of_run(run: Run) -> list[tuple[Try, DueAlert]]:
    """What there is to tell of where the run stands now, each with the try that brought it there."""
    if not (tries := _tries_of(run)):
        return []
    found, best = [], tries.kept_course.best
    # A loop may keep a small loss for being simpler. That is nothing to wake the owner for.
    if best and best.record and (won := best.of).outcome == "won":
        remarks = [] if won.delta is None else [percent(won.delta)]
        remarks += [WITHIN_NOISE] if won.strength == "within_noise" else []
        body = cut(best.words, 200) + (f" ({', '.join(remarks)})." if remarks else ".")
        found.append((won, _of_a_try(won, "best", f"New best in {_named(run)}", body)))
    for win in tries.suspects[-STREAK:]:
        found.append((win, _of_a_try(win, "best", f"Suspect win in {_named(run)}", " ".join(win.suspect))))
    ended = (one for one in reversed(tries.tries[:]) if one.outcome not in ("open", "dropped"))
    if (
        len(streak := list(takewhile(lambda one: one.outcome == "broken" or one.role == "unmeasured", ended)))
        >= STREAK
    ):
        last, page = streak[0], reverse("run-attempts", args=[run.pk])
        title, body = f"Crashes in {_named(run)}", f"Its last {len(streak):,} tries crashed or were broken."
        found.append(
            (last, DueAlert("crashes", str(_attempt_id(streak[-1])), title, body, page, _attempt_id(last)))
        )
    return found


def _of_a_try(one: Try, kind: str, title: str, body: str) -> DueAlert:
    pk = _attempt_id(one)
    return DueAlert(kind, str(pk), title, body, reverse("item", args=[pk]), pk)


def _attempt_id(one: Try) -> int:
    return one.attempt_id or one.id


def _is_news(run: Run, attempt: Try, since: datetime) -> bool:
    if attempt.updated_at < stamp(since):
        return False
    if not run.ledger.own:
        return True
    # A row without a date is dated at its import, so only the first receipt tells whether it is an old one.
    first = run.ledger.events.filter(run=run.name, kind=RECEIPT).order_by("number").first()
    return int(attempt.ref[2:]) > (first.data["body"].get("old_rows", 0) if first else 0)


def _rigs_away(since: datetime, now: datetime) -> Iterator[DueAlert]:
    for rig in Rig.objects.enrolled().filter(last_seen_at__range=(since, now - AWAY_FOR)):
        if seen := rig.last_seen_at:
            body = f"Control last heard from it at {_clock(seen)}."
            yield DueAlert("away", f"{rig.pk}:{seen}", f"Rig {rig} went away", body, reverse("rigs"))


def _silent_runs(address: AlertAddress, since: datetime, now: datetime) -> Iterator[DueAlert]:
    limit = timedelta(minutes=address.silent_minutes)
    runs = _watched_runs().filter(
        status="running",
        active_at__range=(since - limit, now - limit),
        ledger__closed_at=None,
        ledger__rig__removed_at=None,
        ledger__read_through=F("ledger__stored_through"),
    )
    if "away" in address.kinds:  # one alert for the rig, and not one more for each of its runs
        runs = runs.exclude(ledger__rig__in=Rig.objects.away().filter(last_seen_at__gte=since))
    for run in runs:
        if run.active_at and (not run.ledger.own or _was_growing(run, since - limit)):
            title = f"Silence in {_named(run)}"
            body = f"It has recorded nothing since {_clock(run.active_at)}."
            yield DueAlert("silence", f"{run.pk}:{run.active_at}", title, body, reverse("run", args=[run.pk]))


def _was_growing(run: Run, since: datetime) -> bool:
    tries = _tries_of(run)
    return tries is not None and _is_news(run, tries.last, since)


def _named(run: Run) -> str:
    return f"{run.campaign}/{run.name}" + ("" if run.ledger.own else f" on {run.ledger.rig}")


def _clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M UTC on %Y-%m-%d}"
