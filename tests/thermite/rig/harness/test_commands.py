import pytest

from kb.protocol.errors import Conflict
from kb.protocol.signing import Signer, new_private_pem, verifies
from tests.thermite.rig.cast import CONTROL, RUN, assignment, briefed, command


def test_an_assignment_starts_the_run_with_its_queue_and_briefing(idle_rig):
    payload = assignment(briefing=[briefed("One"), briefed("Two")], queue=[{"title": "Unroll"}])
    result = idle_rig.harness.apply(command("assign_campaign", payload))

    assert (result["status"], result["outcome"]["briefing"]) == ("delivered", 2)
    events = list(idle_rig.harness.ledger.events())
    assert [event["kind"] for event in events] == [
        "command_applied",
        "run_created",
        "run_status",
        "experiment_added",
    ]
    assert (events[1]["actor"], events[1]["body"]["briefing"]) == ("owner:api", 2)


def test_a_field_from_a_newer_control_does_not_stop_an_assignment(idle_rig):
    result = idle_rig.harness.apply(command("assign_campaign", assignment(priority="high")))

    assert result["status"] == "delivered"


def test_the_ledger_keeps_an_assignment_so_that_its_signature_still_verifies(idle_rig):
    idle_rig.harness.apply(command("assign_campaign", assignment(direction="half \ud83d and \x00")))

    [kept] = [event["body"] for event in idle_rig.events("command_applied")]
    assert verifies(kept["envelope"], signature=kept["signature"], public_pem=CONTROL.public_pem)
    assert "Direction: half \ufffd and \ufffd" in idle_rig.item("run", RUN).body


def test_a_command_that_arrives_again_is_answered_and_not_applied(rig):
    pause = command("pause_run", {"run": RUN, "reason": "lunch"})
    first = rig.harness.apply(pause)
    rig.harness.apply(command("resume_run", {"run": RUN}))
    rig.restart()

    assert rig.harness.apply(pause) == first
    assert [event["body"]["status"] for event in rig.events("run_status")] == ["running", "paused", "running"]


@pytest.mark.parametrize(
    ("payload", "changes", "error"),
    [
        (assignment(), {"signer": Signer(new_private_pem())}, "bad command signature"),
        (assignment(), {"rig": "rig-x"}, "the command is for rig rig-x, and this is rig-d"),
        (assignment(), {"minutes_ago": 61}, "the command has expired"),
        (assignment(), {"minutes_ago": -10}, "the command is from the future"),
        (assignment("../up"), {}, "bad assign_campaign payload: run: "),
        (assignment(contract_sha="0" * 64), {}, "contract_sha: "),
        (
            assignment(agents=False, briefing=[briefed("One")]),
            {},
            "a run without agents has no briefs: leave out the background from past research",
        ),
    ],
)
def test_a_command_that_fails_a_check_changes_nothing(idle_rig, payload, changes, error):
    result = idle_rig.harness.apply(command("assign_campaign", payload, **changes))

    assert result["status"] == "rejected"
    assert result["outcome"]["error"].startswith(error)
    assert idle_rig.harness.ledger.latest == 0


def test_a_forgery_does_not_use_up_a_real_commands_id(idle_rig):
    real = command("assign_campaign", assignment())
    assert idle_rig.harness.apply({**real, "signature": "AAAA"})["status"] == "rejected"
    assert idle_rig.harness.apply(real)["status"] == "delivered"


def test_a_second_assignment_of_a_run_leaves_its_briefing_as_it_was(idle_rig):
    idle_rig.assign(briefing=[briefed("First")])
    result = idle_rig.harness.apply(command("assign_campaign", assignment(briefing=[briefed("Second")])))

    assert result["status"] == "failed"
    assert idle_rig.brief("planner")["background"]["items"] == [briefed("First")]


def test_a_closed_run_stays_closed_and_starts_no_trial(rig):
    rig.harness.apply(command("close_run", {"run": RUN, "reason": "done"}))

    assert rig.harness.apply(command("resume_run", {"run": RUN}))["status"] == "failed"
    with pytest.raises(Conflict, match="run sum-2 is closed"):
        rig.trial()


def test_a_reset_keeps_the_old_ledger_aside_and_frees_the_runs_name(rig):
    old = rig.harness.ledger.id
    rig.record("journal_note", {"kind": "note", "text": "Before"})
    done = rig.harness.reset()
    rig.assign()

    assert done["ledger_id"] != old
    assert (rig.settings.state / f"retired/{old}.sqlite3").exists()
    assert rig.events("run_created")[0]["id"] == 2
    assert rig.record("journal_note", {"kind": "note", "text": "After"})["id"] == 1
    assert "After" in (rig.folder / "notes/1.md").read_text()
