"""Runs share one copy of past research, and each sees only what it was sent."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.thermite.rig.cast import RUN, DirectRig, joined, past
from thermite.rig.harness import inputs, searching
from thermite.rig.harness.read_only import remove

OTHER = "sum-3"
BOTH = ("sum-speed", "secret")
FIRST = "knowledge/sum-speed/notes/rig-c--sum-1--1.md"


@pytest.fixture
def rig(rig):
    return rig.assign(OTHER)


def found(rig, run, query=""):
    answer = searching.search(rig.harness, run, inputs.Search(query=query, limit=50))
    assert answer["matched"] == len(answer["items"])
    return {item["file"]: item["text"] for item in answer["items"]}


def first_file(rig, run):
    return rig.settings.research(run) / FIRST


def test_two_runs_share_a_file_also_after_it_changes_is_resent_or_is_lost(rig):
    for body in ("Text", "Changed", "Changed"):
        for run in (RUN, OTHER):
            rig.receive(past(1, body=body), past(2), run=run)
        assert first_file(rig, RUN).samefile(first_file(rig, OTHER))
    remove(rig.settings.scratch)
    rig.harness.tidy()

    assert first_file(rig, RUN).samefile(first_file(rig, OTHER))
    assert first_file(rig, RUN).stat().st_nlink == 2


def test_a_file_that_was_tampered_with_is_not_passed_on(rig):
    rig.receive(past(1))
    first_file(rig, RUN).chmod(0o644)
    first_file(rig, RUN).write_text("Forged")
    rig.receive(past(1), run=OTHER)

    assert first_file(rig, OTHER).read_text().endswith("Text 1\n")


def test_a_run_is_not_shown_what_only_another_was_sent(rig):
    attempt = {"kind": "attempt", "link": "a-1", "outcome": "won", "title": "Use huge pages"}
    rig.receive(past(1), past(2, run=OTHER), past(3, campaign="secret", **attempt), folders=BOTH)
    rig.record("attempt_recorded", {"hypothesis": "Use huge pages"})
    assert rig.call(rig.trial(), "tried", idea="use huge pages")["tally"]["tries"] == 2
    rig.receive(past(1), run=OTHER)

    assert list(found(rig, OTHER)) == [FIRST]
    assert len(rig.files(OTHER)) == 1
    assert rig.call(rig.trial(run=OTHER), "tried", idea="use huge pages")["tally"]["tries"] == 0


def test_a_folder_that_the_last_run_loses_leaves_no_byte_on_the_rig(rig):
    for run in (RUN, OTHER):
        rig.receive(past(1), past(2, campaign="secret", body="Quokkas"), folders=BOTH, run=run)
    rig.receive()
    assert (len(found(rig, RUN, "quokkas")), len(found(rig, OTHER, "quokkas"))) == (0, 1)

    rig.receive(run=OTHER)
    assert rig.files_with("quokkas") == []


def test_a_closed_run_frees_its_share_and_leaves_the_others(rig):
    rig.receive(
        past(1), *(past(n, campaign="secret", body="Quokkas " * 500) for n in range(2, 99)), folders=BOTH
    )
    rig.receive(past(1), run=OTHER)
    assert found(rig, RUN, "text")
    rig.set_status("close_run")

    assert rig.files_with("quokkas") == rig.files() == []
    assert not (rig.settings.state / "knowledge" / RUN).exists()
    assert (rig.settings.state / "knowledge" / OTHER / "items.sqlite3").stat().st_size < 150_000
    assert (found(rig, RUN), list(found(rig, OTHER))) == ({}, [FIRST])
    assert "past_research" not in rig.brief("auditor")


def test_a_search_under_way_neither_blocks_a_sync_nor_sees_it(rig):
    rig.receive(past(1))
    with rig.harness.reading(RUN) as view:
        rig.receive(past(1, body="Changed"), past(2))
        assert len(found(rig, RUN)) == 2
        keys = [match.key for match in view.index.every_word("text", limit=9).matches]
        assert [item["body"] for _, item in view.load(keys)] == ["Text 1"]


_FOLDERS = st.sets(st.sampled_from(BOTH))
_ITEMS = st.lists(st.tuples(st.sampled_from(BOTH), st.integers(1, 3), st.sampled_from("ab")), max_size=4)


@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from([RUN, OTHER]), _FOLDERS, _ITEMS, st.booleans()), max_size=6))
def test_each_run_has_the_last_version_that_it_was_sent_of_what_it_may_read(tmp_path_factory, pages):
    rig = DirectRig(joined(tmp_path_factory.mktemp("rig"))).assign().assign(OTHER)
    sent = {RUN: {}, OTHER: {}}
    for run, folders, items, restart in pages:
        page = [past(n, campaign=folder, body=body) for folder, n, body in items if folder in folders]
        rig.receive(*page, folders=folders, run=run)
        sent[run] |= {f"knowledge/{i['campaign']}/notes/rig-c--sum-1--{i['ref']}.md": i["body"] for i in page}
        sent[run] = {file: body for file, body in sent[run].items() if file.split("/")[1] in folders}
        if restart:
            rig.restart()
        for name, expected in sent.items():
            folder = rig.settings.research(name)
            on_disk = {f"knowledge/{f}": (folder / "knowledge" / f).read_text()[-2] for f in rig.files(name)}
            assert found(rig, name) == on_disk == expected
    rig.harness.close()
