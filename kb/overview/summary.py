"""What happened in some folders since some time."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.db.models.functions import Coalesce

from kb.access import Access
from kb.engine.overview.answers import Best, IdeaSummary, NamedTry, RunSummary, SideSummary, Summary, Win
from kb.engine.overview.best import value_words
from kb.engine.overview.ideas import Overview
from kb.engine.overview.runs import Since, Standing, among, outcomes_of, standings
from kb.engine.overview.tallied import Idea
from kb.engine.tried import Entry, Past
from kb.models import Campaign, Run
from kb.protocol.names import DATA_NOTE
from kb.protocol.times import stamp
from kb.tried import past

DEFAULT_LIMIT, MAX_LIMIT = 10, 100
MOST_RUNS = 100
MOST_SIDES = 5


def past_for(access: Access, campaigns: Collection[str] | None) -> Past:
    """Of the named folders, or of all that the caller may read. A mistyped name is refused."""
    folders = access.within(campaigns)
    for name in campaigns or ():
        Campaign.objects.require(name)
    return past(folders)


def summary_for(
    access: Access, *, campaigns: list[str] | None = None, since: str | None = None, **limits: Any
) -> Summary:
    return summary(overview_for(access, campaigns, Since.of(since)), here=access.campaign, **limits)


def overview_for(access: Access, campaigns: list[str] | None, since: Since) -> Overview:
    """An archived campaign's tries are tallied, as Tried does. They are shown only when it is named."""
    tries = past_for(access, campaigns)
    archived = Campaign.objects.exclude(archived_at=None).exclude(
        name__in=[*(campaigns or ()), access.campaign or ""]
    )
    hidden = set(archived.values_list("name", flat=True))
    return Overview(tries, since=since, hidden=hidden)


def summary(
    overview: Overview,
    *,
    here: str | None = None,
    limit: int = DEFAULT_LIMIT,
    most_runs: int = MOST_RUNS,
    active_since: datetime | None = None,
    one_win_an_idea: bool = False,
) -> Summary:
    """`here` is the asker's campaign. A run without new tries is listed if it was `active_since`."""

    def named(entry: Entry) -> NamedTry:
        return NamedTry(
            id=entry.id,
            campaign=entry.campaign,
            run=entry.run,
            title=entry.title,
            outcome=entry.outcome,
            delta=entry.delta,
            metric=dict(entry.metric) if entry.metric else None,
            changes=entry.changes,
            base=entry.base,
            here=entry.campaign == here,
            kept_since=overview.past.kept_since(entry),
            doubted=entry.doubted,
            at=entry.updated_at,
        )

    outcomes: Counter[str] = Counter()
    for origin in overview.news:
        outcomes.update(_outcomes(overview.runs[origin], overview.since))
    active = _active_runs(overview, active_since or overview.since.at)
    runs = Run.objects.with_origin().in_bulk(active[:most_runs])
    wins = overview.winning_ideas(limit) if one_win_an_idea else overview.wins(limit)
    return Summary(
        note=DATA_NOTE,
        since=overview.since.at or None,
        tries=outcomes.total(),
        outcomes=dict(outcomes.most_common()),
        run_count=len(active),
        runs=[
            run_summary(runs[pk], overview.runs.get(runs[pk].origin), overview.since)
            for pk in active[:most_runs]
        ],
        wins=[{**named(win.entry), "tally": win.idea.tally} for win in wins],
        dead_ends=list(map(_idea, overview.dead_ends(limit))),
        conflicts=list(map(_idea, overview.conflicts(limit))),
        repeats=[{**named(again), "earlier": named(first)} for again, first in overview.repeats(limit)],
    )


def with_summaries(runs: Iterable[Run], access: Access) -> list[Run]:
    """The runs, each with its `summary` over all time."""
    known, runs = standings(past(access.folders)), list(runs)
    for run in runs:
        run.summary = run_summary(run, known.get(run.origin), Since())  # type: ignore[attr-defined]
    return runs


def run_summary(run: Run, standing: Standing | None, since: Since) -> RunSummary:
    outcomes = _outcomes(standing, since) if standing else Counter()
    win = next(iter(among(standing.wins, since)), None) if standing else None
    return RunSummary(
        id=run.pk,
        campaign=run.campaign.name if run.campaign else None,
        rig=run.ledger.rig.name,
        run=run.name,
        status=run.state,
        tries=outcomes.total(),
        outcomes=dict(outcomes.most_common()),
        all_tries=standing.outcomes.total() if standing else 0,
        best=_best(standing, since) if standing else None,
        largest_win=Win(id=win.id, title=win.title, delta=win.delta, doubted=win.doubted) if win else None,
        active_at=stamp(run.active_at or run.started_at),
    )


def _active_runs(overview: Overview, since: datetime | str) -> list[int]:
    """The ids of the runs with news, the last to be active first."""
    folders = overview.past.folders
    runs = Run.objects.filter(campaign__isnull=False, retracted__isnull=True)
    runs = runs if folders is None else runs.filter(campaign__name__in=folders)
    listed = runs.exclude(campaign__name__in=overview.hidden).annotate(
        last=Coalesce("active_at", "started_at")
    )
    if not since:
        return list(listed.order_by("-last", "-pk").values_list("pk", flat=True))
    # A log that was imported within the span may hold tries from long before it.
    rows: Iterable[Any] = (
        listed.annotate(active=Q(last__gte=since))
        .order_by("-last", "-pk")
        .values_list("pk", "active", "ledger__rig__name", "ledger__name", "name")
    )
    return [pk for pk, active, *origin in rows if active or tuple(origin) in overview.news]


def _outcomes(run: Standing, since: Since) -> Counter[str]:
    news = run.since(since)
    return run.outcomes if news is run.tries else outcomes_of(news)


def _best(run: Standing, since: Since) -> Best | None:
    if not (point := run.progress.best):
        return None
    entry = run.try_at(point)
    return Best(
        id=entry.id,
        title=entry.title,
        number=point.number,
        metric=point.scale.name,
        value=point.value,
        unit=point.scale.unit,
        direction=point.scale.better,
        estimated=point.estimated,
        gain=run.gain_at(point),
        new=bool(entry.outcome and among([entry], since)),
        doubted=entry.doubted,
        words=value_words(point),
    )


def _idea(idea: Idea) -> IdeaSummary:
    def side_of(run: int) -> SideSummary:
        side = idea.side(run)
        one = idea.example(side)
        return SideSummary(
            campaign=one.campaign,
            run=one.run,
            won=len(side.won),
            failed=len(side.failed),
            id=one.id,
            title=one.title,
            delta=one.delta,
        )

    return IdeaSummary(
        title=idea.title,
        tally=idea.tally,
        doubted=idea.doubted,
        runs_won=len(idea.won_in),
        runs_lost=len(idea.lost_in),
        won_in=list(map(side_of, idea.won_in[:MOST_SIDES])),
        lost_in=list(map(side_of, idea.lost_in[:MOST_SIDES])),
    )
