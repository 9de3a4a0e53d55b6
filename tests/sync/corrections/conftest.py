import contextlib

import pytest

from sync import verify
from tests.cast import event, item, note


def tried(run, number, title, verdict="regress", **said):
    """The events of one whole try."""
    experiment, attempt = f"x-{number}", f"a-{number}"
    return [
        event("experiment_added", run, id=experiment, title=title, by="planner"),
        event("attempt_recorded", attempt, run=run, lane="lane-1", hypothesis=title),
        event("experiment_finished", run, id=experiment, attempt=attempt, result="submitted"),
        event("verdict", attempt, run=run, verdict=verdict, **said),
    ]


def pk(kind, ref, run="sum-1"):
    return item(kind, ref, run).pk


@pytest.fixture
def run(rig, monkeypatch):
    """A win, a try measured against it, and a finding that rests on a claim and so on its source."""
    monkeypatch.setattr(verify, "snapshot", contextlib.nullcontext)  # the test is one transaction
    started = rig.start("sum-1", "sum")
    rig.report(
        *tried("sum-1", 1, "unroll the loop", "win_confirmed", delta=0.2),
        *tried("sum-1", 2, "prefetch the input", delta=-0.1, against="a-1"),
        event(
            "source_fetched", "sum-1", source="s-1", url="https://example.org/paper", text="loads dominate"
        ),
        event("claim_added", "sum-1", claim="c-1", text="loads dominate", verified=True, source="s-1"),
        event(
            "finding_added", "sum-1", finding="f-1", statement="memory bound", claims=1, supporting=["c-1"]
        ),
        event("hypothesis_added", "sum-1", hypothesis="h-1", lane="lane-1", text="wider", supporting=["c-1"]),
        note("sum-1", 1, "the timer is coarse"),
    )
    yield started
    assert list(verify.differences()) == []
