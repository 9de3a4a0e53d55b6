"""What a lane is told of earlier and running tries, and what is kept of its own."""

import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from kb.changes import moves
from kb.engine import loading
from kb.protocol.errors import Refusal
from kb.protocol.screening import MARK
from tests.kb.search.test_meaning import TopicEncoder
from tests.thermite.rig.cast import RETRACTION, RUN, DirectRig, briefed, correction, joined
from thermite.rig.checkout import Checkout
from thermite.rig.harness import research, running, shifts
from thermite.rig.harness.documents import prepare_area
from thermite.rig.harness.exports import make_export
from thermite.rig.harness.overview import Overviews
from thermite.rig.harness.runs import get_run

KEY = "ghp_" + "aB3dE6" * 6


def judged(rig, hypothesis, verdict, value, delta):
    attempt = rig.record("attempt_recorded", {"hypothesis": hypothesis})["id"]
    metric = {"name": "loss", "value": value, "direction": "lower"}
    rig.record("verdict", {"attempt": attempt, "verdict": verdict, "delta": delta, "metric": metric})


def advice(rig, lane, **asked):
    return rig.call(lane, "check", **asked)["advice"]


def test_check_a_proposal_and_a_brief_all_call_a_failed_change_a_repeat(rig):
    judged(rig, "MATRIX_LR 0.04 -> 0.06", "regress", 1.1, -0.05)
    lane = rig.trial()

    checked = rig.call(lane, "check", changes=[{"setting": "MATRIX_LR", "after": "0.06"}])
    assert (checked["advice"], checked.text) == ("repeat", checked["text"])
    assert advice(rig, lane, idea="use huge pages") == "new"
    assert rig.call(lane, "propose_experiment", title="MATRIX_LR -> 0.06").text.startswith("x-0001\nREPEAT: ")
    rig.record("experiment_queued", {"id": "x-0001"})
    assert "\nREPEAT: " in rig.text("worker", lane=2)
    with pytest.raises(Refusal, match="idea: is required"):
        rig.call(lane, "check")


def test_with_a_model_tries_are_also_compared_by_meaning(rig, monkeypatch):
    for hypothesis in ("quick parser table", "tiny parser table"):
        judged(rig, hypothesis, "regress", 1.1, -0.05)
    lane = rig.trial()

    def closest():
        answers = (rig.call(lane, "tried", idea=f"{word} parser table") for word in ("fast", "small"))
        return [[*answer["items"], *answer["maybe"]][0]["title"] for answer in answers]

    assert len(set(closest())) == 1
    monkeypatch.setattr(loading, "Encoder", TopicEncoder)
    monkeypatch.setattr(loading, "_EXTRA", ())
    monkeypatch.setenv("THERMITE_EMBEDDING_MODEL", "topics on a rig")
    loading.loader_of("topics on a rig").encoder(wait=30)
    assert closest() == ["quick parser table", "tiny parser table"]


def test_a_lanes_experiment_is_running_for_others_until_it_ends(rig):
    rig.record("experiment_added", {"title": "DEPTH 8 -> 12"})
    mine, other = rig.trial(1), rig.trial(2)
    assert advice(rig, other, idea="DEPTH -> 12") == "running"
    assert advice(rig, mine, idea="DEPTH -> 12") != "running"

    rig.end(mine)
    assert advice(rig, other, idea="DEPTH -> 12") != "running"
    assert [len(event["body"]["running"]) for event in rig.events("work_in_progress")] == [1, 0]


@pytest.mark.parametrize("end", ["verdict", "retraction", "lapse"])
def test_a_submitted_attempt_is_running_while_it_waits_for_the_judge(rig, monkeypatch, end):
    rig.record("experiment_added", {"title": "DEPTH 8 -> 12"})
    first = rig.trial(1)
    rig.call(first, "submit_attempt", hypothesis="A deeper model")
    rig.end(first)
    lanes = [rig.trial(1), rig.trial(2)]
    assert [advice(rig, lane, idea="DEPTH -> 12") for lane in lanes] == ["running", "running"]

    if end == "verdict":
        rig.record("verdict", {"attempt": "a-0001", "verdict": "regress"})
    elif end == "retraction":
        rig.correct(correction(rig.own("attempt", "a-0001"), retracted=RETRACTION))
    else:
        monkeypatch.setattr(running, "LAPSE", timedelta(0))
    running.announce(rig.harness.ledger, RUN)
    assert rig.events("work_in_progress")[-1]["body"] == {"running": []}
    assert advice(rig, lanes[1], idea="DEPTH -> 12") != "running"


def test_what_is_running_lapses_unless_a_live_rig_renews_it(rig, monkeypatch):
    rig.record("experiment_added", {"title": "DEPTH 8 -> 12"})
    monkeypatch.setattr(running, "LAPSE", timedelta(seconds=-1))
    rig.trial(1)
    other = rig.trial(2)
    assert advice(rig, other, idea="DEPTH -> 12") != "running"

    monkeypatch.undo()
    monkeypatch.setattr(rig.harness, "end_abandoned_shifts", lambda: None)  # these trials hold no lock file
    rig.harness.tidy()
    assert advice(rig, other, idea="DEPTH -> 12") == "running"
    events = rig.harness.ledger.latest
    rig.harness.tidy()
    assert rig.harness.ledger.latest == events


def test_an_attempt_without_a_diff_gets_its_trials_and_the_same_edit_is_then_a_repeat(rig, tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", "-C", tmp_path / "code", *who, *arguments], check=True, capture_output=True)

    (code := tmp_path / "code/train.py").parent.mkdir()
    code.write_text("DEPTH = 8\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    opening = shifts.Opening(role="worker", shift=uuid.uuid4().hex, checkout=Checkout.around(code.parent))
    lane, _ = shifts.open_shift(rig.harness.ledger, get_run(rig.harness.ledger, RUN), opening)
    code.write_text("DEPTH = 12\n")

    rig.call(lane, "submit_attempt", hypothesis="Something bolder")
    facts = rig.item("attempt", "a-0001").facts
    assert "-DEPTH = 8\n+DEPTH = 12\n" in facts["diff"]
    assert facts["changes"] == [{"setting": "DEPTH", "before": "8", "after": "12"}]
    rig.record("verdict", {"attempt": "a-0001", "verdict": "regress", "delta": -0.1})
    assert advice(rig, lane) == "repeat"


def test_a_workers_brief_and_index_show_the_best_the_last_attempts_and_the_dead_ends(rig):
    judged(rig, "Use huge pages", "win_confirmed", 0.9, 0.1)
    for depth, value in ((12, 0.95), (10, 0.97)):
        judged(rig, f"DEPTH 8 -> {depth}", "regress", value, -0.05)
    overview = rig.brief("worker")["overview"]

    headings = [block.partition(":")[0] for block in overview.split("\n\n")[1:]]
    assert headings == ["Where it stands", "This run's last attempts", "Skip"]
    assert "Best: loss 0.9 " in overview
    assert "tried at least 2 times in 1 run: 0 won, 2 worse" in overview
    assert overview in rig.text("worker")
    assert overview in (rig.folder / "INDEX.md").read_text()

    judged(rig, "Fuse the kernels", "win_confirmed", 0.8, 0.11)
    Overviews(rig.harness).bring_up_to_date()
    assert "Best: loss 0.8 " in (rig.folder / "INDEX.md").read_text()


def test_a_trials_start_shows_in_its_brief(rig):
    judged(rig, "Use huge pages", "win_confirmed", 0.9, 0.1)
    rig.record("experiment_added", {"title": "DEPTH 8 -> 12"})
    Overviews(rig.harness).bring_up_to_date()
    rig.trial()

    overview = rig.brief("worker")["overview"]
    assert "- a-0001 Use huge pages: won by 10%" in overview
    assert "Running now:\n- DEPTH 8 -> 12" in overview


@pytest.mark.parametrize(
    ("module", "slow", "tool", "given"),
    [
        (research, "_holds", "add_claim", {"text": "A claim", "quote": "not in it"}),
        (
            moves,
            "plainly",
            "submit_attempt",
            {"hypothesis": "A long description that nobody has sent before"},
        ),
    ],
    ids=["a misquoted claim", "a long description"],
)
def test_slow_reading_stalls_no_other_writer(rig, monkeypatch, module, slow, tool, given):
    lane, other = rig.trial(1), rig.trial(2)
    rig.call(lane, "add_source", url="https://example.org", text="Some text")
    work, notes = getattr(module, slow), []

    with ThreadPoolExecutor(1) as pool:

        def while_another_writes(*arguments):
            notes.append(
                pool.submit(rig.call, other, "note", kind="note", text="Meanwhile").result(timeout=10)
            )
            return work(*arguments)

        monkeypatch.setattr(module, slow, while_another_writes)
        rig.call(lane, tool, **given)
    assert notes


def test_a_secret_is_stored_nowhere_and_its_writer_is_told(idle_rig):
    rig = idle_rig.assign(briefing=[briefed(KEY)], queue=[{"title": KEY}], direction=KEY)
    lane = rig.trial()
    answers = [
        rig.call(lane, "note", kind="note", text=f"Use {KEY}", key="once"),
        rig.call(lane, "add_source", url="https://example.org", text="word " * 9000 + KEY),
        rig.call(lane, "submit_attempt", hypothesis="Log in", diff=f"+token = '{KEY}'\n"),
        rig.record("journal", [{"kind": "note", "text": KEY}]),
    ]
    rig.text("worker")

    assert all(f"replaced with {MARK} before it was stored: GitHub token" in one.text for one in answers)
    assert rig.item("note", "1").title == f"Use {MARK}"
    assert rig.files_with(KEY) == []


def test_a_secret_in_a_lanes_files_reaches_neither_its_documents_nor_the_export(rig):
    lane = rig.trial()
    area = prepare_area(rig.harness.ledger, folder=rig.folder, run=RUN, lane=lane.name)
    others = {"long.log": b"step\n" * 2**18, "latin.log": b"caf\xe9\n"}
    for name, start in {"draft.md": b"", **others}.items():
        (area / name).write_bytes(start + KEY.encode())
    rig.call(lane, "note", kind="note", text="So that the folder is exported")
    warning = rig.end(lane)["warning"]
    rig.set_status("close_run")
    make_export(rig.harness.ledger, rig.settings, rig="rig-d")

    assert warning == f"In draft.md, replaced with {MARK} before it was stored: GitHub token."
    assert {path.parent for path in rig.files_with(KEY)} == {area}
    exported = {path.name: path.read_bytes() for path in rig.settings.state.rglob("*.log")}
    assert exported == {name: start + MARK.encode() for name, start in others.items()}


def test_a_setting_turns_the_screening_off(tmp_path):
    rig = DirectRig(joined(tmp_path, THERMITE_SCREEN_SECRETS="0")).assign()
    assert "warning" not in rig.call(rig.trial(), "note", kind="note", text=KEY)
    assert rig.item("note", "1").title == KEY
    rig.harness.close()
