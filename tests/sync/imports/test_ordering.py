"""A followed log that is sorted, trimmed or damaged changes nothing that its run holds."""

import random

import pytest

from kb.models import Item
from tests.sync.imports.logs import HEADER, table
from tests.sync.imports.test_tails import follow, night, stored

pytestmark = pytest.mark.django_db

UPSETS = {
    "sorted by the metric": lambda rows: sorted(rows, key=lambda row: float(row[1])),
    "reversed": lambda rows: rows[::-1],
    "shuffled": lambda rows: random.Random(1).sample(rows, len(rows)),
    "only the last rows": lambda rows: rows[-3:],
    "only the discards": lambda rows: [row for row in rows if row[3] == "discard"],
    "only the best": lambda rows: [row for row in rows if row[3] == "keep"][-1:],
    "a cut character": lambda rows: [
        (*row[:4], row[4][:2] + "\ufffd") if row[3] == "keep" else row for row in rows
    ],
    "cut rows": lambda rows: [row[:2] if row[3] == "keep" else row for row in rows],
}


@pytest.mark.parametrize("commits", [True, False], ids=["with commits", "without"])
@pytest.mark.parametrize("upset", UPSETS)
def test_old_rows_stay_and_new_ones_are_compared_with_the_runs_best(upset, commits):
    def log(rows):
        return table([row[not commits :] for row in rows], HEADER[not commits :])

    rows = night(3, 24)
    follow(log(rows[:16]))
    before = list(Item.objects.filter(kind="attempt").order_by("pk").values_list("seq", flat=True))
    for end in (16, 17, 24):
        answer = follow(log([*UPSETS[upset](rows[:16]), *rows[16:end]]))

    assert (
        list(Item.objects.filter(kind="attempt").order_by("pk").values_list("seq", flat=True))[:16] == before
    )
    whole = follow(log(rows), "whole")
    assert stored("parts") == stored("whole")
    assert (answer.rows, answer.best) == (whole.rows, whole.best)


def test_an_unfinished_row_is_filled_in_after_a_sort():
    rows = night(3, 8)
    follow(table([*rows[:7], (rows[7][0], "", "", "running", rows[7][4])]))
    follow(table(sorted(rows, key=lambda row: row[1])))
    follow(table(rows), "whole")
    assert stored("parts") == stored("whole")
    assert Item.objects.filter(campaign__name="parts", kind="experiment").count() == 8


def test_an_order_that_suggests_another_direction_changes_nothing():
    rows, header = [row[1::2] + row[4:] for row in night(3, 30)], ("xq", "status", "description")
    kept = [row for row in rows[:25] if row[1] == "keep"]
    upset = table([*kept[::-1], *rows[25:]], header)
    assert follow(table(rows[:25], header)).direction != follow(table(kept[::-1], header), "guess").direction

    follow(table(kept[::-1], header))
    follow(upset)

    follow(table(rows, header), "whole")
    assert stored("parts") == stored("whole")
