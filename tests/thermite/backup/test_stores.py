"""tests/stores/control-v1 is a store and its backup, without keys. Every later release must open both."""

import contextlib
import gzip
import json
from pathlib import Path

import pytest

from tests.e2e.control import Control

pytestmark = pytest.mark.e2e

STORE = Path(__file__).parents[2] / "stores/control-v1"
SOUND = {"events": 36, "items": 22, "differences": []}


def verified(control):
    return json.loads(control.cli("manage", "kb_verify", "--json").stdout)


@pytest.mark.sqlite
def test_the_store_of_the_first_release_opens_in_place(tmp_path):
    (tmp_path / "control").mkdir()
    (tmp_path / "control/control.sqlite3").write_bytes(
        gzip.decompress((STORE / "control.sqlite3.gz").read_bytes())
    )

    with Control(tmp_path / "control") as control:
        assert control.owner.get("/v1/kb/search", q="unroll")["items"]
        assert verified(control) == SOUND


def test_its_backup_restores_even_after_a_copy_cut_short_was_refused(tmp_path):
    whole, cut = STORE / "backup.jsonl.gz", tmp_path / "cut"
    cut.write_bytes(whole.read_bytes()[:-20])
    control = Control(tmp_path / "control")

    assert "damaged or cut short" in control.cli("restore", cut, check=False).stderr
    control.cli("restore", whole)

    with control:
        assert control.owner.get("/v1/kb/search", q="unroll")["items"]
        assert verified(control) == SOUND


def test_a_backup_from_before_a_migration_is_restored_as_it_was_and_then_migrated(tmp_path):
    header, *rest = gzip.decompress((STORE / "backup.jsonl.gz").read_bytes()).splitlines(keepends=True)
    older = json.loads(header)
    older["migrations"].remove(["kb", "0002_search"])
    (tmp_path / "older").write_bytes(gzip.compress(b"".join([json.dumps(older).encode(), b"\n", *rest])))
    control = Control(tmp_path / "control")

    with contextlib.ExitStack() as stack:
        stack.push(control)  # it is never started, but its database is dropped
        control.cli("restore", tmp_path / "older")

        assert verified(control) == SOUND
