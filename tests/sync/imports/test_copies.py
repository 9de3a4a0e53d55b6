"""Only a real copy of a log is a copy, and a copy never counts twice."""

import pytest

from kb.models import Run
from kb.protocol.errors import Conflict
from sync import corrections
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.sync.imports.logs import table

pytestmark = pytest.mark.django_db

HEADER = ("loss", "status", "description")
SKIPS = [("", status, f"exp{number}") for number, status in enumerate(["skip", "crash"] * 3, 12)]


def tries(*values, first=1):
    return [(str(value), "discard", f"exp{number}") for number, value in enumerate(values, first)]


def imported(run, rows, campaign="lab", header=HEADER, **options):
    content = table([("2.0", "keep", "baseline"), *rows], header).encode()
    return import_log(
        ImportRequest(
            name="results.tsv", content=content, campaign=campaign, run=run, actor="test", **options
        )
    )


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("metric", ["loss", "error"])
def test_independent_runs_keep_the_rows_that_happen_to_match(follow, metric):
    imported("one", [*tries(2.1, 2.2, 2.3, 2.4, 2.5), *SKIPS])
    other = imported(
        "two", [*tries(2.6, 2.2, 2.7, 2.4, 2.8), *SKIPS], header=(metric, *HEADER[1:]), follow=follow
    )
    assert other.added == other.rows


def test_a_log_that_began_as_a_copy_adds_only_what_came_after():
    imported("one", [*tries(2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7), *SKIPS])
    assert imported("two", [*tries(2.1, 2.2, 2.3, 3.4, 3.5, 3.6, 3.7), *SKIPS]).added == 1 + 4 + len(SKIPS)


def test_a_run_is_not_moved_beside_its_copy():
    rows = tries(2.1, 2.2, 2.3)
    imported("one", rows)
    imported("two", [*rows, *tries(2.4, first=4)], campaign="other")
    imported("three", tries(3.1, 3.2, 3.3), campaign="other")
    corrections.move_run(run=Run.objects.get(name="three"), to="lab", actor="test")

    with pytest.raises(Conflict, match=r"run one .* same rows"):
        corrections.move_run(run=Run.objects.get(name="two"), to="lab", actor="test")
    corrections.retract_run(run=Run.objects.get(name="one"), why="a copy", actor="test")
    corrections.move_run(run=Run.objects.get(name="two"), to="lab", actor="test")
    assert Run.objects.filter(campaign__name="lab").count() == 3
