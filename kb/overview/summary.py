"""What happened in some folders since some time."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import groupby, islice
from typing import Any

from django.db.models import Q
from django.db.models.functions import Coalesce

from kb.access import Access
from kb.engine.overview.answers import (
    Best,
    IdeaSummary,
    NamedTry,
    NoiseSummary,
    RunSummary,
    SideSummary,
    Stretch,
    Summary,
    Win,
)
from kb.engine.overview.findings import Overview, Side, Verdicts
from kb.engine.overview.since import Since
from kb.engine.tried import Past, RunTries
from kb.engine.tried.answers import evidence_of
from kb.models import Campaign, Run
from kb.protocol.best import Course, Point
from kb.protocol.names import DATA_NOTE, NOTES_MODE
from kb.protocol.times import stamp
from kb.protocol.tries import Try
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
    """An archived campaign is shown only when it is named."""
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

    def named(one: Try) -> NamedTry:
        return named_try(one, overview.past, here=here)

    outcomes: Counter[str] = Counter()
    for origin in overview.news:
        outcomes.update(overview.outcomes_of(overview.runs[origin]))
    active = _active_runs(overview, active_since or overview.since.at)
    runs = Run.objects.with_origin().in_bulk(active[:most_runs])
    wins = islice(overview.wins(one_of_each_idea=one_win_an_idea), limit)
    return Summary(
        note=DATA_NOTE,
        since=overview.since.at or None,
        tries=outcomes.total(),
        outcomes=dict(outcomes.most_common()),
        run_count=len(active),
        runs=[run_summary(runs[pk], overview) for pk in active[:most_runs]],
        wins=[{**named(win), "tally": overview.past.tally_with(win)} for win in wins],
        suspects=list(map(named, overview.suspects()[:limit])),
        without_idea=overview.without_idea,
        dead_ends=list(map(_idea, overview.dead_ends(limit))),
        conflicts=list(map(_idea, overview.conflicts(limit))),
        repeats=[{**named(again), "earlier": named(first)} for again, first in overview.repeats(limit)],
    )


def named_try(one: Try, tries: Past, *, here: str | None) -> NamedTry:
    return NamedTry(
        id=one.id,
        campaign=one.campaign,
        run=one.run,
        title=one.title,
        outcome=one.outcome,
        delta=one.delta,
        metric=dict(one.metric) if one.metric else None,
        changes=[*one.changes],
        base=one.base,
        here=one.campaign == here,
        kept_since=tries.kept_since(one),
        doubted=[*one.doubted],
        at=one.updated_at,
        **evidence_of(one),
    )


def noise_summary(tries: RunTries | None) -> NoiseSummary | None:
    noise = tries.noise if tries else None
    return noise and NoiseSummary(sd=noise.sd, measurements=noise.measurements, source=noise.source)


def with_summaries(runs: Iterable[Run], access: Access) -> list[Run]:
    """The runs, each with its `summary` over all time."""
    overview, runs = Overview(past(access.folders)), list(runs)
    for run in runs:
        run.summary = run_summary(run, overview)  # type: ignore[attr-defined]
    return runs


def run_summary(run: Run, overview: Overview) -> RunSummary:
    tries = overview.runs.get(run.origin)
    outcomes = overview.outcomes_of(tries) if tries else Counter()
    win = next((one for one in overview.wins_of(tries) if not one.suspect), None) if tries else None
    return RunSummary(
        id=run.pk,
        campaign=run.campaign.name if run.campaign else None,
        rig=run.ledger.rig.name,
        run=run.name,
        status=run.state,
        tries=outcomes.total(),
        outcomes=dict(outcomes.most_common()),
        all_tries=tries.outcomes.total() if tries else 0,
        best=_best(tries, overview.since) if tries else None,
        noise=noise_summary(tries),
        largest_win=Win(
            id=win.id, title=win.title, delta=win.delta, doubted=[*win.doubted], **evidence_of(win)
        )
        if win
        else None,
        active_at=stamp(run.active_at or run.started_at),
    )


def _active_runs(overview: Overview, since: datetime | str) -> list[int]:
    """The ids of the runs with news, the last to be active first."""
    folders = overview.past.readable
    runs = Run.objects.filter(campaign__isnull=False, retracted__isnull=True).exclude(mode=NOTES_MODE)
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


def _best(run: RunTries, since: Since) -> Best | None:
    if not (point := run.kept_course.best):
        return None
    one = point.of
    return Best(
        id=one.id,
        title=one.title,
        number=one.number,
        metric=point.scale.name,
        value=point.value,
        unit=point.scale.unit,
        direction=point.scale.better,
        estimated=point.estimated,
        gain=run.kept_course.gain_at(point),
        earlier=stretches_before(point, run.kept_course),
        new=bool(one.outcome and since.among([one])),
        doubted=[*one.doubted],
        strength=one.strength,
        words=point.words,
    )


def stretches_before(best: Point, course: Course) -> list[Stretch]:
    kept = (point for point in course.points if point.kept and point.scale != best.scale)
    stretches = (list(points) for _, points in groupby(kept, key=lambda point: point.scale))
    return [
        Stretch(start=first.value, end=later[-1].value, gain=course.gain_at(later[-1]))
        for first, *later in stretches
        if later
    ]


def _idea(found: Verdicts) -> IdeaSummary:
    def side_of(side: Side) -> SideSummary:
        one = side.example
        where = {"campaign": one.campaign, "run": one.run, "title": one.title}
        return SideSummary(**where, won=len(side.won), failed=len(side.lost), id=one.id, delta=one.delta)  # type: ignore[typeddict-item]

    idea = found.idea
    return IdeaSummary(
        key=idea.key,
        campaign=idea.folder.name,
        title=idea.name,
        tally=idea.tally,
        doubted=sum(bool(one.doubted) for one in idea.tries),
        runs_won=len(found.won_in),
        runs_lost=len(found.lost_in),
        won_in=list(map(side_of, found.won_in[:MOST_SIDES])),
        lost_in=list(map(side_of, found.lost_in[:MOST_SIDES])),
    )
