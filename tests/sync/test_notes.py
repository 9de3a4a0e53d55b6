import contextlib
import datetime

import pytest
from django.urls import reverse
from django.utils import timezone

from grants.granting import grant
from kb.access import Access
from kb.models import Campaign, Event, Item, Run
from kb.pages.references import named_by, naming
from kb.protocol.errors import Refusal
from sync import corrections, verify
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import api_client, item, token
from tests.pages import SCRIPT, words
from tests.sync.imports.logs import ROWS, table
from thermite.mcp import notes  # noqa: F401 - it registers the tool
from thermite.mcp.registry import TOOLS


@pytest.fixture(autouse=True)
def _logs(db, monkeypatch):
    monkeypatch.setattr(verify, "snapshot", contextlib.nullcontext)  # the test is one transaction
    for campaign, rows in (("lm", ROWS), ("other", [ROWS[0], ("0a1b2c3", "1.9", "4.1", "keep", "gelu")])):
        log = {"name": "results.tsv", "content": table(rows).encode(), "actor": "test"}
        import_log(ImportRequest(**log, campaign=campaign, run=f"{campaign}-1"))
    yield
    assert list(verify.differences()) == []


@pytest.fixture
def loop():
    return api_client(token("loop", name="gpu-2", campaign="lm"))


def post(client, campaign="lm", **body):
    return client.post(
        f"/v1/campaigns/{campaign}/notes", {"kind": "lesson", "text": "Tying needs a lower LR", **body}
    )


def test_a_loops_note_joins_its_run_under_its_own_name_and_is_found(loop):
    tried = item("attempt", "a-2", "lm-1")
    answer = post(loop, run="lm-1", about=tried.pk)
    note = answer.json()
    assert answer.status_code == 201
    assert (note["run"], note["by"], note["sub"], note["link"]) == ("lm-1", "loop:gpu-2", "lesson", "a-2")
    assert [one["id"] for one in loop.get("/v1/kb/search", {"q": "tying lower"}).json()["items"]] == [
        note["id"]
    ]
    assert post(loop, by="owner:ui").status_code == 400


def test_notes_without_a_run_share_one_and_a_repeat_is_kept_once(owner):
    first, again, second = post(owner).json(), post(owner).json(), post(owner, text="Another").json()
    assert first["id"] == again["id"] != second["id"]
    assert (first["run"], second["run"], first["by"]) == ("notes", "notes", "owner:api")
    assert Campaign.objects.get(name="lm").mode == "hill_climb"


def test_a_note_does_not_make_an_old_run_look_alive(loop):
    long_ago = timezone.now() - datetime.timedelta(days=1)
    Run.objects.update(started_at=long_ago, active_at=long_ago)
    post(loop, run="lm-1")
    assert Run.objects.get(name="lm-1").state == "imported"


def test_a_loop_writes_only_in_its_campaign_and_about_what_it_may_read(loop):
    theirs = item("attempt", "a-2", "other-1").pk
    assert [post(loop, "other").status_code, post(loop, about=theirs).status_code] == [404, 404]
    grant(campaign="lm", reads="other", actor="test")
    assert post(loop, "other").status_code == 403
    note = post(loop, about=theirs).json()
    assert (note["campaign"], note["link"]) == ("lm", f"#{theirs}")
    assert post(api_client(token("viewer"))).status_code == 401


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"text": " \n"}, "text"),
        ({"text": "x" * 4001}, "text"),
        ({"kind": "rumour"}, "kind"),
        ({"about": 2**70}, "about"),
        ({"run": "lm-9"}, "run"),
    ],
)
def test_a_bad_note_is_refused_by_its_field(owner, body, field):
    assert post(owner, **body).json()["error"].startswith(f"{field}: ")
    assert not Item.objects.filter(kind="note").exists()


def test_secrets_are_removed_and_redacted_text_does_not_return(owner):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    note = post(owner, text=f"Log in with {key}, as the Falkenberg account\0").json()
    corrections.redact(pk=note["id"], text="Falkenberg account", why="private", actor="test")
    post(owner, text="Ask about the Falkenberg account")
    stored = str(list(Event.objects.values_list("data")))
    assert ("Log in with" in stored, key in stored, "Falkenberg" in stored) == (True, False, False)


def test_a_note_moves_with_its_run_and_later_ones_are_not_lost_with_it(owner):
    ids = [post(owner, run="lm-1").json()["id"], post(owner).json()["id"]]
    for name in ("lm-1", "notes"):
        corrections.move_run(run=Run.objects.get(name=name), to="other", actor="test")
    assert {one.campaign.name for one in Item.objects.filter(pk__in=ids)} == {"other"}
    assert post(owner, "other", run="lm-1", text="Moved").json()["campaign"] == "other"
    assert [post(owner).json()[name] for name in ("campaign", "run")] == ["lm", "notes-2"]
    for name in ("notes-2", "other-1"):
        corrections.retract_run(run=Run.objects.get(name=name), why="wrong", actor="test")
    assert [post(owner).json()["retracted"], post(owner, "other", run="other-1").json()["retracted"]] == [
        None
    ] * 2


def test_a_rig_gets_the_note_and_a_note_on_its_run_is_about_that_run(owner, rig):
    run = rig.start("lm-2", "lm")
    note = post(owner, run="lm-2").json()
    assert note["link"] == f"#{run.items.get().pk}"
    assert note["id"] in [one["id"] for one in rig.feed("lm-2").json()["items"]]


def test_the_tool_writes_in_the_loops_campaign():
    tool, given = TOOLS["kb_note"], {"kind": "question", "text": "Why does it diverge?"}
    answer = tool.use(given, Access("loop", "loop:a", ["lm"], "lm"))
    assert (Item.objects.get(pk=answer["id"]).by, answer["campaign"], tool.destructive) == (
        "loop:a",
        "lm",
        False,
    )
    with pytest.raises(Refusal, match="campaign: name"):
        tool.use(given, Access("owner", "owner:mcp"))


def test_the_owner_adds_notes_from_three_pages_and_sees_them_there(ui, rig):
    run, tried = rig.start("lm-2", "lm"), item("experiment", "x-2", "lm-1")
    for kind, key in (("campaign", "lm"), ("run", run.pk), ("item", tried.pk)):
        form = reverse(f"note-on-{kind}", args=[key])
        assert form in ui.get(reverse(kind, args=[key])).text
        page = ui.post(form, {"kind": "decision", "text": f"On the {kind} {SCRIPT}"}, follow=True)
        assert f"On the {kind} {SCRIPT}" in words(page)
        assert SCRIPT not in page.text
    assert "On the run" in words(ui.get(reverse("run-journal", args=[run.pk])))
    assert "On the item" in words(ui.get(reverse("item", args=[tried.pk])))
    assert "This is needed." in words(ui.post(form, {"kind": "lesson", "text": " "}))


def test_a_page_lists_only_the_notes_and_subjects_that_its_reader_may_read(owner):
    theirs = item("attempt", "a-2", "other-1")
    note, half = (
        Item.objects.get(pk=post(owner, about=theirs.pk).json()["id"]),
        item("experiment", "x-2", "other-1"),
    )
    both, only_lm, only_other = (Access("viewer", "v", names) for names in (None, ["lm"], ["other"]))
    assert (named_by(note, both), named_by(note, only_lm)) == ([theirs], [])
    assert (note in naming(half, both), note in naming(half, only_other)) == (True, False)
