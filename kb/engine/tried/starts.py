"""Which runs of a campaign start alike, and the noise that they show together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from kb.engine.tried.noise import BASELINES, OWNER, SAME_CHANGE, Noise, Repeated, pooled
from kb.engine.tried.runs import RunTries
from kb.protocol.tries import Origin

# Two baselines are alike when they differ by no more than a few of their runs' smaller steps, since every
# step holds the noise too. As a fraction of the baseline, that is kept within these bounds.
STEPS_APART = 6
LEAST_APART, USUALLY_APART, MOST_APART = 0.002, 0.005, 0.05
ENOUGH_STEPS = 10  # to tell how large a small step is


def alike_groups(runs: Iterable[RunTries]) -> list[list[RunTries]]:
    """Each run is in one group. A run without a measured baseline is alone."""
    groups: list[list[RunTries]] = []
    starts = []
    for run in runs:
        if run.baselines and (metric := run.baselines[0].metric):
            starts.append((metric["name"], metric["value"], run))
        else:
            groups.append([run])
    last: tuple[str, float, float | None] = ("", 0, None)
    first = 0.0
    for name, value, run in sorted(starts, key=lambda start: start[:2]):
        own = _tolerance(run)
        tolerance = min(filter(None, [own, last[2]]), default=USUALLY_APART)
        is_near = value - last[1] <= tolerance * abs(value) and value - first <= 3 * tolerance * abs(value)
        if name == last[0] and is_near:
            groups[-1].append(run)
        else:
            groups.append([run])
            first = value
        last = name, value, own
    return groups


def noises_of(groups: Iterable[Sequence[RunTries]], *, given: float | None) -> dict[Origin, dict[str, Noise]]:
    """For each run, by metric. `given` is the owner's figure, which comes before any estimate."""
    found = {}
    for runs in (machine for group in groups for machine in _by_machine(group)):
        repeated: defaultdict[str, list[Repeated]] = defaultdict(list)
        for metric, group in _repeated_in(runs):
            repeated[metric].append(group)
        noises = {
            metric: noise
            for metric, some in repeated.items()
            if (noise := pooled(some, small_step=_small_step(runs, metric)))
        }
        for run in runs:
            found[run.origin] = noises
            if given is not None:
                measured = (one.metric["name"] for one in (*run.baselines, *run.kept, run.last) if one.metric)
                found[run.origin] = noises | dict.fromkeys(measured, Noise(given, 0, OWNER))
    return found


def _small_step(runs: Sequence[RunTries], metric: str) -> float:
    steps = [
        abs(one.delta * one.base)
        for run in runs[:3]
        for one in run.first_steps
        if one.metric and one.metric["name"] == metric and one.delta and one.base
    ]
    return sorted(steps)[len(steps) // 4] if len(steps) >= ENOUGH_STEPS else 0


def _tolerance(run: RunTries) -> float | None:
    if len(steps := run.first_steps) < ENOUGH_STEPS / 2:
        return None
    return min(max(STEPS_APART * abs(steps[len(steps) // 4].delta or 0), LEAST_APART), MOST_APART)


def _by_machine(runs: Sequence[RunTries]) -> Iterable[list[RunTries]]:
    """An imported log names no machine. It joins the others only when they are all of one."""
    hosts = {run.host for run in runs if run.host}
    machines = defaultdict(list)
    for run in runs:
        machines[run.host if len(hosts) > 1 else None].append(run)
    return machines.values()


def _repeated_in(runs: Sequence[RunTries]) -> Iterator[tuple[str, Repeated]]:
    for run in runs:
        yield from ((metric, group) for metric, groups in run.repeated.items() for group in groups)
    if len(runs) < 2 or not (metric := runs[0].baselines[0].metric):
        return
    same: defaultdict[Hashable, list[float]] = defaultdict(list)
    for run in runs:
        for change, one in [(BASELINES, run.baselines[0]), *run.first_changes.items()]:
            if one.metric and one.metric["name"] == metric["name"]:
                same[change].append(one.metric["value"])
    is_exact = all(
        len(set(group.values)) == 1 for run in runs for group in run.repeated.get(metric["name"], ())
    )
    is_exact &= all(len(set(values)) == 1 for values in same.values())
    for change, values in same.items():
        # On a noisy metric, an equal figure was copied from another log and not measured.
        measured = values if is_exact else list(dict.fromkeys(values))
        yield metric["name"], Repeated(BASELINES if change == BASELINES else SAME_CHANGE, measured)
