"""released.json.gz holds the events that the first release stored for each file of misread/ that it took."""

import gzip
import json
from pathlib import Path

import pytest

from kb.models import Item
from sync import catchup, ledgers
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.verify import differences
from tests.sync.imports.test_misread import FILES, ROWS, experiments, imported

pytestmark = pytest.mark.django_db

EVENTS = json.loads(gzip.decompress(Path(__file__).with_name("released.json.gz").read_bytes()))


def imported_by_the_release(file):
    with ledgers.own_ledger("lab") as ledger:
        ledgers.append(ledger, EVENTS[file])
    catchup.catch_up()
    return list(experiments().values_list("pk", "title", "outcome", "body"))


@pytest.mark.parametrize("file", sorted(EVENTS.keys() - {"renamed-copy.tsv"}))
def test_a_misread_run_keeps_its_rows_until_it_is_replaced(file):
    before = imported_by_the_release(file)
    again = imported(file)
    assert (again.run, "--replace" in " ".join(again.warnings)) == (file, True)
    assert list(experiments().values_list("pk", "title", "outcome", "body"))[: len(before)] == before

    imported(file, replace=True)
    in_use = Item.objects.in_use().filter(kind="experiment").values_list("title", "outcome")
    # An idea that is a dead end keeps the title under which it was first stored.
    assert {(title.lstrip("❌ "), outcome) for title, outcome in in_use} == {row[:2] for row in ROWS[file]}
    assert len(in_use) == len(ROWS[file])
    assert ("--replace" in " ".join(imported(file).warnings), list(differences())) == (False, [])


@pytest.mark.parametrize(
    ("file", "row", "reads_otherwise"),
    [
        ("renamed-copy.tsv", "0a1b2c3\t1.0\tkeep\tone more\n", False),
        ("dates.csv", "14.03.2026,one more,1000,keep\n", True),
    ],
)
def test_a_run_of_the_release_continues(file, row, reads_otherwise):
    before = imported_by_the_release(file)
    content = (FILES / file).read_text() + row
    result = import_log(ImportRequest(name=file, content=content.encode(), campaign="lab", actor="owner:api"))
    assert (result.run, result.added, experiments().count()) == (file, 1, len(before) + 1)
    assert (experiments().last().title, experiments().last().outcome) == ("one more", "won")
    assert ("--replace" in " ".join(result.warnings)) == reads_otherwise


def test_a_baseline_that_the_release_skipped_is_added_to_its_run():
    file = "segment-missing-on-first-row.jsonl"
    before = imported_by_the_release(file)
    lines = (FILES / file).read_text().splitlines(keepends=True)
    lines.insert(1, '{"type": "baseline", "description": "as it is", "metric": 99}\n')
    for added in (1, 0):
        result = import_log(
            ImportRequest(name=file, content="".join(lines).encode(), campaign="lab", actor="owner:api")
        )
        assert (result.run, result.added, experiments().count()) == (file, added, len(before) + 1)
