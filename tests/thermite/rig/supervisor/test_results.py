import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from kb.protocol.erasing import ALL_TEXT, fingerprint_of
from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import RUN, assignment, briefed, command, past
from thermite.rig import shift_locks
from thermite.rig.export_erasing import Redaction
from thermite.rig.supervisor.results import ResultsRepository

BRANCH = "thermite/rig-d/attempts"


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True)
    return done.stdout


def record(links, kind, body, run=RUN):
    return links.harness.post("/v1/records", body, run=run, kind=kind)["answer"]


def exported(links):
    """The files of one new export, as committed: its tables by name, and the rest by path."""
    results = ResultsRepository(links)
    [export] = results.export()
    found = {}
    for path in export["files"]:
        table, _, name = path.partition("/")
        if name == f"{export['export']}.jsonl":
            text = git(results.path, "show", f"{BRANCH}:{path}")
            found[table] = [json.loads(line) for line in text.split("\n") if line]
        else:
            found[path] = (results.path / path).read_bytes()
    return found


def test_each_export_holds_only_what_is_new(links):
    links.harness.post(
        "/v1/commands", command("assign_campaign", assignment("sum-3", briefing=[briefed("One")]))
    )
    record(links, "journal_note", {"kind": "lesson", "text": "First"})
    record(links, "research_note", {"text": "Bounded"})
    record(links, "attempt_recorded", {"hypothesis": "Unroll"})
    first = exported(links)

    assert first["briefing"] == [{"run": "sum-3", "seq": 1, **briefed("One")}]
    assert [" ".join(note) for note in first["journal"]] == ["id run by kind text about at"]
    assert [" ".join(note) for note in first["research-notes"]] == ["id run lane text sources at"]
    assert ResultsRepository(links).export() == []

    record(links, "verdict", {"attempt": "a-0001", "verdict": "neutral"})
    second = exported(links)
    assert second.keys() == {"events", "attempts", "journal", "knowledge"}
    assert second["journal"] == []
    assert [item["body"] for item in second["knowledge"]] == ["Unroll\nVerdict: neutral"]


def test_a_research_runs_folder_goes_with_its_final_report_without_working_areas_or_past_research(links):
    links.harness.post("/v1/commands", command("assign_campaign", assignment("study", mode="research")))
    links.harness.post("/v1/runs/study/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
    with shift_locks.held(links.settings.shift_locks) as lock:
        links.harness.post("/v1/runs/study/shifts", {"role": "worker", "shift": lock.name})
        (links.settings.research("study") / "work/lane-1/draft.md").write_text("A document")
        (links.settings.research("study") / "work/lane-1/plot.png").write_bytes(b"\x89PNG\0")
        links.harness.post(f"/v1/shifts/{lock.name}/end", {"stopped": "finished"})
    record(links, "source_fetched", {"url": "https://example.org", "text": "Read"}, run="study")
    assert not [path for path in exported(links) if "/" in path]

    record(links, "research_final", {"report": "Done"}, run="study")
    folder = {path.removeprefix("research/study/folder/") for path in exported(links) if "/" in path}
    assert folder == {"INDEX.md", "sources/s-1.md", "reports/final.md", "files/lane-1/plot.png"}

    record(links, "run_status", {"status": "closed"}, run="study")
    assert not [path for path in exported(links) if "/" in path]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_hill_climbs_folder_goes_when_it_closes_if_it_recorded_anything(links, recorded):
    if recorded:
        record(links, "claim_added", {"text": "It helps"})
    exported(links)
    record(links, "run_status", {"status": "closed"})
    assert ("research/sum-2/folder/INDEX.md" in exported(links)) is recorded


def test_a_failed_push_is_tried_again_and_loses_nothing(links, tmp_path):
    results = ResultsRepository(links)
    for text in ("First", "Second"):
        record(links, "journal_note", {"kind": "note", "text": text})
        results.export()
        with pytest.raises(Refusal, match=r"^git "):
            results.push()
    git(tmp_path, "init", "--bare", "remote.git")

    assert [results.push(), results.push()] == [True, False]
    assert len(git(tmp_path / "remote.git", "ls-tree", f"{BRANCH}:journal").splitlines()) == 2

    shutil.rmtree(results.path)
    record(links, "journal_note", {"kind": "note", "text": "After the clone was lost"})
    results.export()
    results.push()
    assert len(git(tmp_path / "remote.git", "ls-tree", f"{BRANCH}:journal").splitlines()) == 3


def test_an_export_whose_commit_was_cut_off_is_committed_once(links):
    results = ResultsRepository(links)
    results.export()
    record(links, "journal_note", {"kind": "note", "text": "Kept"})
    links.harness.post("/v1/exports")
    (results.path / ".git/index.lock").touch()

    assert [note["text"] for note in exported(links)["journal"]] == ["Kept"]
    assert git(results.path, "rev-list", "--count", BRANCH) == "2\n"


def finish_a_study(links, report):
    links.harness.post("/v1/commands", command("assign_campaign", assignment("study", mode="research")))
    record(links, "research_final", {"report": report}, run="study")
    ResultsRepository(links).export()
    return links.harness.get("/v1/status")["ledger_id"][:8]


def final_reports(repository):
    """The last line of each, by its run's folder."""
    paths = git(repository, "ls-tree", "-r", "--name-only", BRANCH, "research").split()
    return {
        path.split("/")[1]: git(repository, "show", f"{BRANCH}:{path}").splitlines()[-1]
        for path in paths
        if path.endswith("final.md")
    }


def test_after_a_reset_a_run_of_the_same_name_gets_a_folder_of_its_own(links):
    finish_a_study(links, "Old")
    links.harness.post("/v1/reset")
    ledger = finish_a_study(links, "New")
    record(links, "research_final", {"report": "Newer"}, run="study")
    ResultsRepository(links).export()

    assert final_reports(ResultsRepository(links).path) == {"study": "Old", f"study~{ledger}": "Newer"}


AWKWARD_GIT_SETTINGS = """
[merge]
    ff = only
    verifySignatures = true
[commit]
    gpgSign = true
[push]
    gpgSign = true
    pushOption = ci.skip
[pull]
    twohead = ours
[core]
    autocrlf = true
    safecrlf = true
[init]
    defaultObjectFormat = sha256
[url "{remote}"]
    insteadOf = results:
"""


def test_a_reinstalled_rig_pushes_beside_the_old_exports_whatever_the_users_git_settings(
    links, tmp_path, monkeypatch
):
    git(tmp_path, "init", "--bare", "remote.git")
    (tmp_path / ".gitconfig").write_text(AWKWARD_GIT_SETTINGS.format(remote=tmp_path / "remote.git"))
    monkeypatch.setenv("HOME", str(tmp_path))
    links.settings = replace(links.settings, results_remote="results:")
    finish_a_study(links, "Old")
    ResultsRepository(links).push()

    links.harness.post("/v1/reset")
    shutil.rmtree(ResultsRepository(links).path)
    ledger = finish_a_study(links, "New")
    assert ResultsRepository(links).push()
    assert final_reports(tmp_path / "remote.git") == {"study": "Old", f"study~{ledger}": "New"}

    record(links, "research_final", {"report": "Newer"}, run="study")
    ResultsRepository(links).export()
    assert ResultsRepository(links).push()
    assert final_reports(tmp_path / "remote.git") == {"study": "Old", f"study~{ledger}": "Newer"}


def texts_of(results):
    return "\n".join(file.read_text() for file in results.path.glob("[!.]*/**/*.*"))


def test_a_redaction_names_the_commits_that_added_the_text_and_takes_it_out_of_the_files(links):
    secret = 'the "böse" phrase\nof two lines'
    redaction = Redaction(RUN, "note", "1", [fingerprint_of(secret)])
    results = ResultsRepository(links)
    assert results.redact(redaction) == []
    results.export()
    record(links, "journal_note", {"kind": "note", "text": f"{'Long ' * 21}{secret}, and more"})
    results.export()
    record(links, "claim_added", {"text": "Harmless"})
    results.export()
    record(links, "run_status", {"status": "closed"})
    results.export()
    _, noted, _, folder_exported = git(results.path, "rev-list", "--reverse", BRANCH).split()

    assert results.redact(redaction) == results.redact(redaction) == [noted, folder_exported]
    assert "böse" not in texts_of(results)
    assert "Long [redacted], and more" in texts_of(results)
    assert git(results.path, "status", "--porcelain") == ""


def test_redacting_all_of_an_item_spares_the_same_words_in_another_run(links):
    links.harness.post("/v1/commands", command("assign_campaign", assignment("sum-3")))
    results = ResultsRepository(links)
    for run in ("sum-3", RUN):
        record(links, "claim_added", {"text": "It helps"}, run=run)
        record(links, "run_status", {"status": "closed"}, run=run)
        results.export()
    last = git(results.path, "rev-parse", BRANCH).strip()

    fingerprints = [ALL_TEXT, fingerprint_of("It helps", only_whole=True)]
    assert results.redact(Redaction(RUN, "claim", "c-1", fingerprints)) == [last]
    holders = git(results.path, "grep", "--files-with-matches", "It helps").split()
    assert len(holders) == 3
    assert all("000001" in path or "sum-3" in path for path in holders)
