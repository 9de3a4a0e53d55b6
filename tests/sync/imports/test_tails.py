"""A long log that is followed sends only its new lines. They must read as they would in the whole file."""

import random

import pytest

from kb.models import Item
from sync.imports import tails
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.sync.imports.logs import ROWS, table

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _short_logs_count_as_long(monkeypatch):
    monkeypatch.setattr(tails, "SHORTEST", 30)


def follow(text, campaign="parts", **options):
    options |= {"name": "results.tsv", "origin": "gpu-1:/log", "actor": "owner:api", "follow": True}
    return import_log(ImportRequest.from_form(content=text.encode(), campaign=campaign, **options))


def night(seed, count):
    chance, rows, best = random.Random(seed), [ROWS[0]], 2.0
    for number in range(1, count):
        value = round(best * chance.uniform(0.98, 1.1), 5)
        status = "crash" if chance.random() < 0.1 else "keep" if value < best else "discard"
        description = "new baseline" if status == "keep" and number > 50 else f"try {number}"
        best = value if status == "keep" else best
        rows.append((f"a{number:06x}", "0" if status == "crash" else str(value), "4", status, description))
    return rows


def stored(campaign):
    tries = Item.objects.filter(campaign__name=campaign, kind="attempt").order_by("pk")
    return list(tries.values_list("ref", "title", "outcome", "body"))


@pytest.mark.parametrize("seed", [1, 2])
def test_lines_sent_alone_give_what_the_whole_file_gives(seed):
    rows = night(seed, 70)
    answer = follow(table(rows[:40]))
    for start in range(40, 70, 5):
        assert answer.resume["offset"] == len(table(rows[:start]))
        answer = follow(table(rows[start : start + 5], header=None), resume=answer.resume["token"])
    whole = follow(table(rows), "whole")
    assert stored("parts") == stored("whole")
    for part in ("rows", "statuses", "best", "best_measurement"):
        assert getattr(answer, part) == getattr(whole, part)
    assert follow(table(rows)).added == 0


def test_lines_that_are_sent_twice_count_once():
    rows = night(1, 41)
    token, last = follow(table(rows[:40])).resume["token"], table(rows[40:], header=None)
    follow(last, resume=token)
    with pytest.raises(tails.Stale):
        follow(last, resume=token)
    assert len(stored("parts")) == 41
