import pytest

from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import RUN


def test_a_note_is_its_tokens_whatever_it_says_and_about_its_run_by_default(rig):
    lane = rig.trial(lane=2)
    rig.call(
        lane, "note", kind="lesson", text="  Warm the cache \n", by="planner", lane="lane-9", run="other"
    )

    [event] = rig.events("journal_note")
    assert (event["actor"], event["subject"]) == ("lane-2", RUN)
    assert event["body"] == {
        "id": 1,
        "by": "lane-2",
        "kind": "lesson",
        "text": "Warm the cache",
        "about": {"type": "run", "id": RUN},
        "lane": "lane-2",
        "trial": "t-0001",
    }


@pytest.mark.parametrize(
    ("note", "error"),
    [
        ({"kind": "musing"}, "kind: "),
        ({"text": " \n "}, "text: "),
        ({"text": "x" * 2001}, "text: "),
        ({"about": {"type": "lane", "id": "1"}}, "about.type: "),
        ({"about": {"type": "attempt", "id": "a" * 201}}, "about.id: "),
        (
            {"about": {"type": "run", "id": "sum-1"}},
            "about: a note is about its own run (sum-2), not run sum-1",
        ),
        ({"about": {"type": "attempt", "id": "a-9"}}, "about: no attempt a-9 in run sum-2"),
        ({"about": {"type": "round", "id": 2}}, "about: no round 2 in run sum-2"),
        ({"about": {"type": "message", "id": "1"}}, "about: no message 1 in run sum-2"),
    ],
)
def test_a_bad_note_is_refused_and_takes_no_number(rig, note, error):
    lane = rig.trial()
    with pytest.raises(Refusal) as refused:
        rig.call(lane, "note", **{"kind": "note", "text": "Fine", **note})

    assert refused.value.message.startswith(error)
    assert rig.call(lane, "note", kind="note", text="x" * 2000)["id"] == 1


def test_a_note_may_be_about_any_record_of_its_run_and_none_of_another(rig):
    lane = rig.trial()
    records = {
        "experiment": rig.call(lane, "propose_experiment", title="Unroll")["id"],
        "attempt": rig.call(lane, "submit_attempt", hypothesis="Unroll")["id"],
        "source": rig.call(lane, "add_source", url="https://example.org")["id"],
        "claim": rig.call(lane, "add_claim", text="It helps")["id"],
        "finding": rig.call(lane, "add_finding", statement="It helps")["id"],
        "message": rig.record("message", {"text": "Hurry"})["id"],
        "trial": lane.trial,
        "round": 1,
    }
    rig.assign("sum-3")
    for kind, ref in records.items():
        note = {"kind": "note", "text": "Seen", "about": {"type": kind, "id": ref}}
        assert rig.call(lane, "note", **note)["about"] == {"type": kind, "id": str(ref)}
        with pytest.raises(Refusal, match=f"about: no {kind} {ref} in run sum-3"):
            rig.record("journal_note", note, run="sum-3")


def test_a_note_sent_again_under_its_key_is_kept_once(rig):
    lane = rig.trial()
    first = rig.call(lane, "note", key="k", kind="note", text="Once")
    rig.restart()

    assert rig.call(lane, "note", key="k", kind="note", text="Once") == first
    assert rig.call(lane, "note", key="other", kind="note", text="Once")["id"] == 2


def test_an_advisors_notes_are_read_one_by_one(rig):
    notes = [
        {"kind": "lesson", "text": "Kept", "by": "lane-1"},
        {"kind": "musing", "text": "Left out"},
        "not a note",
        {"kind": "question", "text": "Moved", "about": {"type": "attempt", "id": "a-9"}},
    ]
    answer = rig.record("journal", {"review": "Fine", "journal": notes}, by="teachers:teacher-a")

    kept = [event["body"] for event in rig.events("journal_note")]
    assert [(note["by"], note["text"], note["about"]["type"]) for note in kept] == [
        ("teachers:teacher-a", "Kept", "run"),
        ("teachers:teacher-a", "Moved", "run"),
    ]
    [problems] = rig.events("field_notes_problems")
    assert problems["body"] == {"by": "teachers:teacher-a", "problems": answer["problems"]}
    assert answer["problems"][2] == "note 4 is kept as about the run: about: no attempt a-9 in run sum-2"


@pytest.mark.parametrize("by", ["lane-1", "planner:x", "teachers:two words"])
def test_record_writes_as_no_lane_and_under_no_odd_name(rig, by):
    with pytest.raises(Refusal, match=r"^as: "):
        rig.record("journal_note", {"kind": "note", "text": "Mine"}, by=by)
