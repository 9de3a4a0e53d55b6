"""`thermite rig record` with the bodies that the events themselves have."""

import pytest

from kb.protocol.errors import Refusal


def test_a_research_note_keeps_its_own_address_only_without_a_source(rig):
    rig.record("source_fetched", {"source": "s-9", "url": "https://example.org/a"})
    note = {"note": 7, "by": "research", "text": "Bound by reads", "url": "https://example.org/b"}

    first = rig.record("research_note", {**note, "sources": ["s-9"]})
    second = rig.record("research_note", {**note, "sources": []})

    assert rig.item("note", first["id"]).url == "https://example.org/a"
    assert rig.item("note", second["id"]).url == "https://example.org/b"


@pytest.mark.parametrize(
    ("supported", "line"), [(True, "2 supporting claims"), (False, "2 supporting claims (not all verified)")]
)
def test_a_recorded_finding_may_count_its_claims(rig, supported, line):
    rig.record("finding_added", {"finding": "f-9", "statement": "Reads", "claims": 2, "supported": supported})

    assert rig.item("finding", "f-9").body.splitlines()[-1] == line


def test_a_lane_must_name_the_claims_of_its_finding(rig):
    with pytest.raises(Refusal, match=r"^claims: "):
        rig.call(rig.trial(), "add_finding", statement="Reads", claims=2, supported=True)


@pytest.mark.parametrize(("quote", "sub"), [("one line", "verified"), ("two lines", "draft")])
def test_a_claim_that_names_no_source_is_checked_against_each_of_the_run(rig, quote, sub):
    for text in ("Something else", "A core reads one line"):
        rig.record("source_fetched", {"url": "https://example.org", "text": text})

    rig.record("claim_added", {"claim": "c-9", "text": "Lines", "quote": quote, "verified": True})

    assert rig.item("claim", "c-9").sub == sub


@pytest.mark.parametrize(
    ("named", "flag", "writer"),
    [
        ("teachers:teacher-a", None, "teachers:teacher-a"),
        ("teachers:teacher-a", "auditor:b", "auditor:b"),
        ("lane-1", None, "planner"),
        ("owner", None, "planner"),
        (["judge"], None, "planner"),
    ],
)
def test_a_recorded_note_may_name_an_advisor_and_warns_of_any_other_name(rig, named, flag, writer):
    answer = rig.record("journal_note", {"id": 1, "by": named, "kind": "lesson", "text": "Warm up"}, by=flag)

    assert rig.item("note", "1").by == writer
    assert ("warning" in answer) == (named != writer)


def test_an_answer_with_a_journal_never_names_its_writer(rig):
    rig.record("journal", {"by": "auditor:a", "journal": [{"kind": "lesson", "text": "Warm up"}]})

    assert rig.item("note", "1").by == "planner"
