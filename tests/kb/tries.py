"""Events that record tries."""

from kb.engine.tried import Past
from kb.engine.tried.catalog import Catalog
from kb.protocol.joining import tries_of
from sync.catchup import catch_up
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, event
from tests.thermite.rig.cast import past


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


def log_of(*rows):
    """After a baseline of 100 ms, each row is a status, a description, and how far it moved (1 ms)."""
    best, lines = 100.0, ["commit\tlatency_ms\tstatus\tdescription", "c0ffee0\t100\tkeep\tbaseline"]
    for number, (status, description, *by) in enumerate(rows):
        moved = best + (by[0] if by else 1) * (-1 if status == "keep" else 1)
        lines.append(f"a{number:06x}\t{0 if status == 'crash' else moved:.4f}\t{status}\t{description}")
        best = moved if status == "keep" else best
    return "\n".join([*lines, ""]).encode()


def import_rows(run, *rows, campaign="api"):
    import_log(
        ImportRequest(name="results.tsv", content=log_of(*rows), campaign=campaign, run=run, actor="test")
    )
    catch_up()


def weighed(*attempts):
    """A run of these attempts, each an outcome and the body of its verdict, without a store."""
    items = [
        past(
            number, kind="attempt", ref=f"a-{number}", title=f"Try {number}", outcome=outcome, verdict=verdict
        )
        for number, (outcome, verdict) in enumerate(attempts, 1)
    ]
    catalog = Catalog()
    for one in tries_of((item["id"], item | {"wordings": [""]}) for item in items):
        catalog.put(one)
    [run] = Past(catalog, store=None).runs.values()
    return run
