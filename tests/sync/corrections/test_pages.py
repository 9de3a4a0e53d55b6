from django.urls import reverse

from briefings.start import Picks, start_run
from kb.models import Campaign, Run
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import api_client, event, item, token
from tests.sync.corrections.conftest import pk
from tests.sync.corrections.test_retracting import LOG


def test_before_retracting_the_page_lists_what_rests_on_it_and_who_was_briefed(ui, other_rig, run):
    win = pk("experiment", "x-1")
    start_run(campaign="sum", rig="rig-d", run="night-2", picks=Picks(background=[win]), actor="test")
    url = reverse("retract-item", args=[win])

    page = ui.get(url).text

    assert "prefetch the input" in page
    assert "night-2" in page
    assert "This is needed." in ui.post(url, {"why": ""}).text
    assert item("experiment", "x-1").retracted is None

    page = ui.post(url, {"why": "the timer was broken"}, follow=True).text

    assert "1 record that rests on it is doubted" in page
    assert "the timer was broken" in page
    ui.post(reverse("reinstate-item", args=[win]), {"why": "it was not"})
    assert item("experiment", "x-1").retracted is None


def test_an_empty_redaction_form_does_not_erase_everything(ui, rig, run):
    url = reverse("redact-item", args=[pk("note", "1")])

    assert "tick the box" in ui.post(url, {"why": "private"}).text
    assert item("note", "1").title == "the timer is coarse"

    ui.post(url, {"why": "private", "text": "timer"})
    named = {"ledger": rig.ledger_id, "run": "sum-1", "kind": "note", "ref": "1"}
    rig.report(event("redaction_applied", "sum-1", item=named, branch="exports", commits=["abc123def456"]))

    assert item("note", "1").title == "the [redacted] is coarse"
    assert "abc123def456" in ui.get(url).text
    # Where the text can still be read is the owner's business.
    read = [api_client(token(role)).get(f"/v1/kb/items/{pk('note', '1')}") for role in ("owner", "viewer")]
    assert ["abc123def456" in answer.text for answer in read] == [True, False]


def test_a_run_is_retracted_reinstated_and_moved_and_a_campaign_archived(ui, run):
    import_log(ImportRequest(name="results.tsv", content=LOG, campaign="sum", actor="test"))
    log = Run.objects.filter(name="results.tsv")

    for page, retracted in [("retract-run", True), ("reinstate-run", False)]:
        ui.post(reverse(page, args=[log.get().pk]), {"why": "a reason"})
        assert bool(log.get().retracted) == retracted
    ui.post(reverse("move-run", args=[log.get().pk]), {"to": "lm"})
    ui.post(reverse("archive-campaign", args=["sum"]))

    assert [folder.name for folder in Campaign.objects.listed()] == [log.get().campaign.name] == ["lm"]
    assert "imported run can be moved" in ui.post(reverse("move-run", args=[run.pk]), {"to": "lm"}).text
