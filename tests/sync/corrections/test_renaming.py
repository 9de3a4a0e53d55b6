from contextlib import closing

import pytest

from briefings.start import Picks, start_run
from grants.models import AuditEntry
from kb.models import Item, Run
from sync import corrections
from sync.imports import action
from sync.imports.request import ImportRequest
from tests.cast import created
from tests.pages import words
from tests.sync.corrections.conftest import pk
from tests.sync.tagging.conftest import say, tags_of
from tests.thermite.rig.cast import DirectRig, joined

HEAD = "loss\tstatus\tdescription\n2.0\tkeep\tbaseline\n"
LOG = HEAD + "1.5\tkeep\twider zanzibarquux layers\n"
LONGER = LOG + "1.9\tdiscard\tno bias\n"


def upload(log, campaign="sum", **more):
    request = ImportRequest(name="results.tsv", content=log.encode(), campaign=campaign, actor="test", **more)
    return action.import_log(request)


def rename(owner, before, to):
    return owner.post(f"/v1/campaigns/sum/runs/{before}/rename", {"to": to})


def runs_that_tried_it(owner):
    tries = owner.get("/v1/kb/tried", {"q": "wider zanzibarquux layers"}).json()["items"]
    return [one["run"] for one in tries if "wider" in one["title"]]


@pytest.fixture
def log(run):
    """An imported run beside the rig's. `run` verifies the store after the test."""
    upload(LOG, origin="here")
    return Run.objects.get(name="results.tsv")


def test_a_renamed_run_keeps_its_items_and_corrections_and_frees_its_name(owner, ui, log):
    ids = set(log.items.values_list("pk", flat=True))
    corrections.retract(ids=[pk("attempt", "a-1", "results.tsv")], why="wrong", actor="test")
    corrections.redact(pk=pk("run", "results.tsv", "results.tsv"), why="private", actor="test")
    upload(HEAD + "1.7\tkeep\tdeeper\n", campaign="other")
    note = {"kind": "lesson", "text": "Width helps", "run": "results.tsv"}
    assert owner.post("/v1/campaigns/sum/notes", note).status_code < 300
    say(
        {"id": log.items.get(ref="x-2").pk, "ideas": ["mlp-up"]},
        ideas=[{"key": "mlp-up", "name": "wider zanzibarquux layers"}],
        campaign="sum",
    )
    ids.add(log.items.get(kind="note").pk)
    move = "/v1/campaigns/other/runs/results.tsv/move", {"to": "sum"}
    assert runs_that_tried_it(owner) == ["results.tsv"]
    assert "rename one of them" in owner.post(*move).json()["error"]

    assert "now named monday" in words(ui.post(f"/ui/runs/{log.pk}/rename", {"to": "monday"}, follow=True))

    assert owner.post(*move).status_code == 200
    found = owner.get("/v1/kb/search", {"run": "monday", "retracted": True}).json()["items"]
    assert {item["id"] for item in found} == ids
    assert sum(bool(item["retracted"]) for item in found) == 2
    assert runs_that_tried_it(owner) == ["monday"]
    runs = owner.get("/v1/kb/summary").json()["runs"]
    assert {run["run"]: run["tries"] for run in runs} == {"monday": 1, "results.tsv": 1, "sum-1": 2}
    assert tags_of(2, "monday")["ideas"] == ["mlp-up"]
    details = AuditEntry.objects.get(action="run_renamed").details
    assert (details["before"], details["run"]) == ("results.tsv", "monday")


@pytest.mark.parametrize("naming", [{}, {"origin": "here"}, {"run": "results.tsv"}, {"run": "monday"}])
def test_its_log_goes_on_adding_to_it(owner, log, naming):
    rename(owner, "results.tsv", "monday")
    result = upload(LONGER, **naming)
    assert (result.run, result.added) == ("monday", 1)


def test_an_import_that_is_overtaken_by_a_new_name_loses_no_row(owner, log, monkeypatch):
    place = action.place

    def place_then_rename(request):
        placement = place(request)
        rename(owner, "results.tsv", "monday")
        return placement

    monkeypatch.setattr(action, "place", place_then_rename)
    assert upload(LONGER, origin="here").run == "monday"
    assert log.items.filter(kind="attempt").count() == 3


def test_a_name_that_another_run_has_or_had_is_refused(owner, log):
    rename(owner, "results.tsv", "monday")
    second = upload(HEAD + "1.7\tkeep\tdeeper\n", origin="there").run
    assert second == "results.tsv-2"
    for before, to in [(second, "monday"), (second, "results.tsv"), (second, second), ("sum-1", "x")]:
        assert rename(owner, before, to).status_code == 409
    owner.post("/v1/campaigns/sum/notes", {"kind": "lesson", "text": "A lesson"})
    assert rename(owner, "notes", "lessons").status_code == 409
    assert rename(owner, second, "No Name").status_code == 400
    assert rename(owner, "monday", "results.tsv").status_code == 200


def test_a_rig_drops_the_old_copies_and_still_hears_of_what_it_was_handed(owner, other_rig, log, tmp_path):
    win = pk("experiment", "x-2", "results.tsv")
    sent = start_run(campaign="sum", rig="rig-d", run="sum-2", picks=Picks(background=[win]), actor="test")
    other_rig.report(created("sum-2", "sum"))
    machine, cursor = DirectRig(joined(tmp_path)), {"feed": 0, "corrections": 0}

    def sync(*, feed=True):
        page = other_rig.client.get("/v1/rigs/rig-d/corrections", {"after": cursor["corrections"]}).json()
        machine.correct(*page["corrections"], folders=page["folders"])
        cursor["corrections"] = page["next"]
        if feed:
            page = other_rig.feed("sum-2", cursor["feed"]).json()
            machine.receive(*page["items"], folders=page["folders"])
            cursor["feed"] = page["next"]
        return [file for file in machine.files() if "imported--" in file]

    with closing(machine.harness):
        machine.assign(campaign="sum", briefing=sent.command.payload["briefing"])
        before = sync()
        assert len(before) == log.items.count()
        rename(owner, "results.tsv", "monday")
        assert sync(feed=False) == []
        assert sync() == [file.replace("results.tsv", "monday") for file in before]

        assert owner.post(f"/v1/kb/items/{win}/retract", {"why": "wrong"}).json()["briefed"] == ["sum-2"]
        assert machine.files_with("zanzibarquux")
        corrections.redact(pk=win, why="private", actor="test")
        sync()
        assert machine.files_with("zanzibarquux") == []
    assert not Item.objects.filter(body__contains="zanzibarquux")
