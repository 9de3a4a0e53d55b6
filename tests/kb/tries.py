"""Events that record tries."""

from tests.cast import created, event


def queued(run, number, title):
    return event("experiment_added", run, id=f"x-{number}", title=title, by="planner")


def judged(run, number, title, verdict="regress", *, hypothesis=None, **said):
    attempt = f"a-{number}"
    return [
        queued(run, number, title),
        event("attempt_recorded", attempt, run=run, lane="lane-1", hypothesis=hypothesis or title),
        event("verdict", attempt, run=run, verdict=verdict, **said),
        event("experiment_finished", run, id=f"x-{number}", result="submitted", attempt=attempt),
    ]


def report_run(rig, run, *tries, campaign="api"):
    """Each try is a title, which ends worse, or a title and its verdict."""
    pairs = [(one, "regress") if isinstance(one, str) else one for one in tries]
    events = [each for number, pair in enumerate(pairs, 1) for each in judged(run, number, *pair)]
    rig.report(created(run, campaign), *events)
