import contextlib

import pytest

from kb.protocol.tags import Tagging
from sync import verify
from sync.catchup import catch_up
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.tagging.tags import tag
from tests.cast import item

OWNER = "owner:api"
LOG = """commit\tloss\tstatus\tdescription
a000001\t1.00\tkeep\tbaseline
a000002\t0.90\tkeep\ttake bolder steps
a000003\t0.95\tdiscard\tstack two more blocks from Project Nightingale
a000004\t\tpuzzling\tgate the MLP, which came out a little worse
"""
BOLDER = {"key": "lr-up", "name": "raise the learning rate", "also": ["higher LR"]}
DEEPER = {"key": "depth-up", "name": "add layers", "also": []}


def imported(run="night", text=LOG, campaign="lm", **more):
    request = {
        "name": f"{run}.tsv",
        "content": text.encode(),
        "actor": OWNER,
        "campaign": campaign,
        "run": run,
    }
    import_log(ImportRequest.from_form(**request, **more))
    catch_up()


def row(number, run="night"):
    return item("experiment", f"x-{number}", run).pk


def tags_of(number, run="night"):
    """The tag that both halves of the try carry."""
    first, second = item("experiment", f"x-{number}", run).tag, item("attempt", f"a-{number}", run).tag
    assert first == second
    return first


def say(*tries, ideas=(), actor=OWNER, loop=None, campaign="lm", **more):
    return tag(campaign=campaign, batch=Tagging(ideas=ideas, tries=tries, **more), actor=actor, loop=loop)


@pytest.fixture
def night(db, monkeypatch):
    monkeypatch.setattr(verify, "snapshot", contextlib.nullcontext)  # the test is one transaction
    imported()
    yield
    assert list(verify.differences()) == []
