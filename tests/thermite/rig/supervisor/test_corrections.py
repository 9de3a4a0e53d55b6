import subprocess

from kb.protocol.erasing import fingerprint_of
from tests.thermite.rig.cast import RETRACTION, RUN, correction, files_under, past
from thermite.rig.supervisor.corrections import follow_corrections
from thermite.rig.supervisor.reporting import report
from thermite.rig.supervisor.results import ResultsRepository
from thermite.rig.supervisor.syncing import Syncer


def test_every_page_is_applied_and_a_restored_control_is_read_from_the_start(links, stand_in):
    stand_in.items, stand_in.page_size = [past(number) for number in (1, 2, 3, 4)], 1
    Syncer(links).sync(RUN)
    knowledge = links.settings.research(RUN) / "knowledge"

    stand_in.corrections = [correction(past(n), seq=100 + n, retracted=RETRACTION) for n in (1, 2)]
    follow_corrections(links)
    assert len(files_under(knowledge)) == 2

    stand_in.corrections = [correction(past(3), seq=50, retracted=RETRACTION)]
    follow_corrections(links)
    assert files_under(knowledge) == ["sum-speed/notes/rig-c--sum-1--4.md"]


def test_control_is_told_once_of_an_erasure_and_of_the_commits_that_hold_the_text(links, stand_in):
    note = {"kind": "note", "text": "the vault opens with zanzibarquux"}
    links.harness.post("/v1/records", note, run=RUN, kind="journal_note")
    results = ResultsRepository(links)
    results.export()
    git = ["git", "-C", results.path]
    holding = subprocess.run([*git, "rev-parse", "HEAD"], capture_output=True, text=True, check=True).stdout
    item = {"ledger": links.harness.get("/v1/status")["ledger_id"], "run": RUN, "kind": "note", "ref": "1"}
    stand_in.corrections = [correction(past(1, rig="rig-d", **item), erased=[fingerprint_of(note["text"])])]

    follow_corrections(links)
    follow_corrections(links)
    report(links)

    told = [event["body"] for event in stand_in.events if event["kind"] == "redaction_applied"]
    assert told == [{"item": item, "branch": results.branch, "commits": [holding.strip()]}]
    assert "zanzibarquux" not in str(stand_in.events)
    assert subprocess.run([*git, "grep", "zanzibarquux"], check=False).returncode == 1


def test_corrections_that_an_earlier_release_passed_are_read_again_for_their_tags(links, stand_in):
    stand_in.items = [past(1)]
    Syncer(links).sync(RUN)
    stand_in.corrections = [correction(past(1), seq=101, retracted=RETRACTION)]
    (links.settings.home / "corrections-state.json").write_text('{"v": 1, "cursor": 101}')
    follow_corrections(links)
    assert files_under(links.settings.research(RUN) / "knowledge") == []
