import json
from datetime import timedelta

import pytest
from django.utils import timezone

from grants.models import AuditEntry
from kb.models import Event, Item, Rig
from kb.protocol.reports import signed_part
from kb.protocol.signing import Signer, fingerprint, new_private_pem
from kb.protocol.times import stamp
from tests.cast import created, event, item, note

START = [created("r", "c"), note("r", 1, "one")]


def altered(rig, events=START, **changes):
    """A report with other fields than it should have, under a good signature."""
    report = rig.signed(events) | changes
    return report | {"signature": rig.signer.sign(signed_part(report))}


def refusal(response):
    return response.status_code, response.json()


def test_a_page_sent_again_whole_or_in_part_adds_only_what_is_new(rig):
    assert rig.report(*START) == {"added": 2}
    assert rig.send(rig.signed(START, cursor=0)).json() == {"added": 0}
    assert rig.send(rig.signed([START[1], note("r", 2, "two")], cursor=1)).json() == {"added": 1}

    assert list(Event.objects.order_by("number").values_list("number", flat=True)) == [1, 2, 3]


@pytest.mark.parametrize("field", ["signature", "rig_pubkey"])
def test_an_unsigned_report_is_refused(rig, field):
    report = rig.signed(START)
    del report[field]

    assert refusal(rig.send(report)) == (400, {"error": "unsigned report"})


def test_a_report_in_another_rigs_name_is_refused(rig):
    assert refusal(rig.send(rig.signed(START) | {"rig": "rig-d"})) == (403, {"error": "rig mismatch"})


@pytest.mark.parametrize(
    "change", [{"next": 3}, {"summary": {"a": 1}}, {"signature": "not base64!"}, {"rig_pubkey": "not a key"}]
)
def test_a_bad_signature_is_refused_and_pins_no_key(rig, change):
    assert refusal(rig.send(rig.signed(START) | change)) == (403, {"error": "bad report signature"})
    assert Rig.objects.get().public_key == ""


def test_a_changed_key_waits_for_the_owner(rig, owner):
    rig.report(*START)
    rig.signer = Signer(new_private_pem())
    more = rig.signed([note("r", 2, "two")])
    accept = "/v1/rigs/rig-c/key/accept?fingerprint="

    assert refusal(rig.send(more)) == (409, {"error": "rig key changed: the owner must accept the new key"})
    assert owner.post(accept + "0" * 16).status_code == 409
    assert rig.send(more).status_code == 409
    assert owner.post(accept + fingerprint(rig.signer.public_pem)).json() == {"accepted": True}
    assert rig.send(more).json() == {"added": 1}


@pytest.mark.parametrize(("minutes", "status"), [(4, 200), (6, 409)])
def test_a_report_from_over_five_minutes_ahead_is_refused(rig, minutes, status):
    response = rig.send(altered(rig, generated_at=stamp(timezone.now() + timedelta(minutes=minutes))))

    assert (response.status_code, response.json().get("error")) == (
        status,
        "report from the future" if status == 409 else None,
    )


def test_a_gap_is_refused_with_the_cursor_to_go_on_from(rig):
    rig.report(*START)
    gap = (409, {"error": "a gap in the event stream", "expected_cursor": 2})

    assert refusal(rig.send(rig.signed([note("r", 2, "two")], cursor=3))) == gap
    assert refusal(rig.send(rig.signed([], cursor=3))) == gap
    assert refusal(rig.send(altered(rig, [note("r", 2, "two")], next=4))) == gap


def test_a_full_reset_closes_the_old_ledger_and_keeps_its_items(rig):
    rig.report(*START)
    late = rig.signed([note("r", 2, "late")])
    rig.reset()

    assert refusal(rig.send(rig.signed(START, cursor=5))) == (
        409,
        {"error": "a new ledger's events start at 0", "expected_cursor": 0},
    )
    rig.report(created("r", "c"), note("r", 1, "anew"))

    assert refusal(rig.send(late)) == (409, {"error": "a report from a ledger the rig has left"})
    assert sorted(Item.objects.filter(kind="note").values_list("title", flat=True)) == ["anew", "one"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"cursor": "0"}, "cursor"),
        ({"cursor": -1}, "cursor"),
        ({"next": 1.5}, "next"),
        ({"ledger_id": 7}, "ledger_id"),
        ({"generated_at": "yesterday"}, "generated_at"),
        ({"events": {}}, "events"),
        ({"events": [1]}, "events.0"),
        ({"events": [{"id": "1"}]}, "events.0.id"),
        ({"events": [{"id": 2}, {"id": 1}]}, "events.1.id"),
    ],
)
def test_a_wrong_type_in_the_frame_is_named(rig, change, named):
    report = rig.signed(START) | change
    response = rig.send(report | {"signature": rig.signer.sign(signed_part(report))})

    assert response.status_code == 400
    assert response.json()["error"].startswith(f"{named}: ")
    assert not Event.objects.exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"rig": ', "not valid JSON"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b'{"a": NaN}', "not a finite number"),
        (b'{"a": 1e999}', "not a finite number"),
        (b'{"a": ' + b"9" * 5000 + b"}", "not a finite number"),
        (b"[]", "must be a JSON object"),
        (b"[" * 100_000, "nested more than 64"),
        (b'{"a":' * 65 + b"1" + b"}" * 65, "nested more than 64"),
    ],
    ids=range(8),
)
def test_a_body_that_is_not_plain_json_is_refused_with_its_cause(rig, body, cause):
    response = rig.send(body)

    assert response.status_code == 400
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    "bad",
    [
        note("r", 2, ["not", "text"]),
        note("r", 2, "x") | {"at": "noon"},
        note("r", 2, "x") | {"body": None},
        note("r", 2, "x") | {"kind": 7},
        note("r", "n" * 5000, "x"),
        created("Not A Name", "c"),
        event("verdict", "a-1", verdict="regress", delta="much"),
        {},
    ],
    ids=range(8),
)
def test_a_malformed_event_is_stored_left_out_and_audited(rig, owner, bad):
    assert rig.report(*START, bad, note("r", 3, "after")) == {"added": 4}

    assert sorted(Item.objects.filter(kind="note").values_list("ref", flat=True)) == ["1", "3"]
    assert owner.get("/v1/rigs/rig-c/events", {"after": 2, "limit": 1}).json() == {
        "events": [{**bad, "id": 3}]
    }
    assert AuditEntry.objects.get(action="kb_event_skipped").details["events"][0]["event"] == 3


def test_nul_and_lone_surrogates_are_stored_as_replacement_characters(rig):
    rig.ledger_id = "ledger\x00"
    rig.report(created("r", "c"), note("r", 1, "a\x00b\ud800c", **{"k\x00": "v"}))

    assert item("note", "1", run="r").title == "a\ufffdb\ufffdc"
    assert "\\u0000" not in json.dumps(Event.objects.get(number=2).data)


def test_the_rigs_view_holds_each_runs_whole_journal(owner, example_run):
    view = owner.get("/v1/rigs/rig-c/view").json()

    [run] = view["runs"]
    assert (view["id"], view["ledger_id"]) == ("rig-c", "ledger-1")
    assert (run["id"], run["campaign"], run["status"]) == ("sum-1", "sum-speed", "closed")
    assert [(entry["id"], entry["about"]["type"]) for entry in run["journal"]] == [
        (1, "attempt"),
        (2, "run"),
        (3, "round"),
    ]
