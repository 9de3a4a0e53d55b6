import os

import pytest

from kb.protocol.errors import Conflict, Forbidden, Refusal
from tests.thermite.rig.cast import RUN
from thermite.rig.harness.documents import prepare_area
from thermite.rig.harness.read_only import remove


def area_of(rig):
    return prepare_area(rig.harness.ledger, folder=rig.folder, run=RUN, lane="lane-1")


def changes_in_a_trial(rig):
    before = len(rig.events("research_doc"))
    rig.end(rig.trial())
    return [(event["body"]["path"], event["body"]["change"]) for event in rig.events("research_doc")[before:]]


def test_lanes_take_queued_experiments_in_order_and_proposals_only_once_queued(idle_rig):
    rig = idle_rig.assign(queue=[{"title": "Maybe", "state": "proposed"}, {"title": "One"}, {"title": "Two"}])
    for lane in (1, 2, 3):
        rig.trial(lane)
    rig.record("experiment_queued", {"id": "x-0001"})
    rig.trial(4)

    assert [event["body"].get("focus") for event in rig.events("trial_started")] == [
        "One",
        "Two",
        None,
        "Maybe",
    ]


def test_an_experiment_takes_the_verdict_of_its_trials_attempt(idle_rig):
    rig = idle_rig.assign(queue=[{"title": "Unroll"}])
    lane = rig.trial()
    attempt = rig.call(lane, "submit_attempt", hypothesis="Unroll by 16")["id"]
    rig.call(lane, "report_usage", turns=14, tokens_in=120400)
    rig.end(lane)
    rig.record("verdict", {"attempt": attempt, "verdict": "regress", "delta": -0.031})

    assert rig.item("experiment", "x-0001").result == "tried: attempt a-0001 (submitted), regress (-3.10%)"
    assert "Ended: submitted; 14 turns; 120,400 tokens in, 0 out" in rig.item("trial", "t-0001").body
    assert [(event["actor"], event["body"]["run"]) for event in rig.events("verdict")] == [("judge", RUN)]


def test_only_the_judge_gives_a_verdict(rig):
    lane = rig.trial()
    verdict = {
        "attempt": rig.call(lane, "submit_attempt", hypothesis="Mine")["id"],
        "verdict": "win_confirmed",
    }
    with pytest.raises(Forbidden):
        rig.call(lane, "verdict", **verdict)
    with pytest.raises(Forbidden):
        rig.record("verdict", verdict, by="planner")
    with pytest.raises(Refusal, match=r"^verdict: Extra"):
        rig.call(lane, "submit_attempt", hypothesis="Mine", verdict="win_confirmed")
    assert rig.item("attempt", "a-0001").outcome == "open"


def test_a_lane_has_one_trial_at_a_time_and_an_ended_one_writes_nothing(rig):
    lane = rig.trial()
    with pytest.raises(Conflict, match="lane-1 of run sum-2 is at work in trial t-0001"):
        rig.trial()
    assert rig.end(lane) == rig.end(lane)
    assert len(rig.events("trial_finished")) == 1
    with pytest.raises(Refusal, match="unauthorized"):
        rig.call(lane, "note", kind="note", text="Late")


@pytest.mark.parametrize(
    ("quote", "verified"),
    [
        ("reads one cache line", True),
        ("it's  the\nlast line", True),
        ("reads two lines", False),
        (" ", False),
    ],
)
def test_a_claim_is_verified_only_by_a_quote_from_its_source(rig, quote, verified):
    lane = rig.trial()
    text = "A core reads one cache line at a time." + " filler" * 5000 + " And it’s the last line."
    source = rig.call(lane, "add_source", url="https://example.org/a", text=text)["id"]
    given = {
        "text": "Reads come in lines",
        "source": source,
        "quote": quote.strip() or None,
        "verified": True,
    }

    assert rig.call(lane, "add_claim", **given)["verified"] is verified
    assert (
        rig.call(lane, "add_hypothesis", text="Bound", supporting=["c-1"])["supporting"] == ["c-1"] * verified
    )
    assert rig.call(lane, "add_finding", statement="Bound", claims=["c-1"])["supported"] is verified
    assert "the last line" in (rig.folder / "sources/s-1.md").read_text()
    assert "- claims/: 1" in (rig.folder / "INDEX.md").read_text()


def test_documents_are_filed_as_added_changed_and_removed(rig):
    area = area_of(rig)
    (area / "drafts").mkdir()
    for name in ("drafts/outline.md", "same.md", "gone.md"):
        (area / name).write_text("One")
    assert changes_in_a_trial(rig) == [
        ("drafts/outline.md", "added"),
        ("gone.md", "added"),
        ("same.md", "added"),
    ]

    (area / "drafts/outline.md").write_text("é" * 30_000)
    (area / "gone.md").unlink()
    assert changes_in_a_trial(rig) == [("drafts/outline.md", "changed"), ("gone.md", "removed")]
    assert rig.item("doc", "lane-1/drafts/outline.md").body.endswith("(Cut: the file has 60000 bytes.)")
    assert rig.item("doc", "lane-1/gone.md").body.endswith("out of its working area in trial t-0002.")


def test_links_pipes_hidden_files_and_what_is_not_text_are_no_documents(rig, tmp_path):
    area, outside = area_of(rig), tmp_path / "outside"
    outside.mkdir()
    (outside / "private.txt").write_text("Private")
    (area / "file-link").symlink_to(outside / "private.txt")
    (area / "folder-link").symlink_to(outside)
    os.mkfifo(area / "pipe")
    for name, content in {".env": b"a", "nul": b"a\0", "latin": b"\xe9", "big": b"a" * (2**20 + 1)}.items():
        (area / name).write_bytes(content)
    (area / "largest").write_bytes(b"a" * 2**20)
    assert changes_in_a_trial(rig) == [("largest", "added")]

    remove(area)
    area.symlink_to(outside)
    assert ("private.txt", "added") not in changes_in_a_trial(rig)


def test_documents_come_back_after_the_scratch_folder_is_emptied(rig):
    (area_of(rig) / "outline.md").write_text("Kept")
    changes_in_a_trial(rig)
    remove(rig.settings.scratch)

    assert (area_of(rig) / "outline.md").read_text() == "Kept"
    assert changes_in_a_trial(rig) == []


def test_a_submission_names_its_idea(rig):
    rig.call(rig.trial(), "submit_attempt", hypothesis="Unroll by 8", idea="unroll the loop")
    assert [event["body"]["ideas"] for event in rig.events("attempt_recorded")] == [["unroll the loop"]]
