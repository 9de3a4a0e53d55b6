import io
import json
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection

from briefings.keys import signer
from briefings.start import Picks, start_run
from kb.models import Campaign, Event, Item
from kb.models.search import SearchPart
from kb.protocol.signing import verifies
from sync.corrections import remove_rig
from sync.corrections.redacting import out_of_reach
from sync.imports.action import import_log
from sync.imports.log import Choices
from sync.imports.request import ImportRequest
from tests.cast import created, event, item, note
from tests.sync.corrections.conftest import pk, tried

SECRET = "plum-orchard-9417"
KEY = "ghp_" + "aB3" * 12


def redact(owner, id, status=200, **more):
    response = owner.post(f"/v1/kb/items/{id}/redact", {"why": "it is private", **more})
    assert response.status_code == status, response.content
    return response.json()


def holding(text):
    """The tables that hold it, in any letter case."""
    tables = {
        model._meta.db_table
        for model in apps.get_models()
        if text.lower() in repr(list(model._base_manager.values_list())).lower()
    }
    blobs = SearchPart.objects.values_list("data", flat=True)
    return tables | {"index" for blob in blobs if text.lower().encode() in bytes(blob)}


def test_the_text_goes_from_every_table_and_every_earlier_version(owner, rig, run):
    document = {"lane": "lane-1", "path": "notes.md"}
    rig.report(event("research_doc", "sum-1", **document, change="added", text=f"first {SECRET}"))
    rig.report(event("research_doc", "sum-1", **document, change="changed", text=f"second {SECRET}."))
    owner.post(f"/v1/kb/items/{pk('doc', 'lane-1/notes.md')}/retract", {"why": f"it shows {SECRET}"})
    assert holding(SECRET) >= {"kb_event", "kb_item", "index", "grants_auditentry"}

    answer = redact(owner, pk("doc", "lane-1/notes.md"), text=f"{SECRET}\n", why=f"{SECRET} is private")

    assert holding(SECRET) == set()
    assert item("doc", "lane-1/notes.md").body == "second [redacted]."
    assert "backups" in answer["out_of_reach"]


def test_only_limits_that_this_control_has_are_named(db):
    assert "rig" not in out_of_reach()
    assert ("Postgres" in out_of_reach()) == (connection.vendor == "postgresql")


def test_a_rig_is_named_as_out_of_reach_only_while_it_fetches_no_corrections(owner, rig, run):
    named = f"fetches no corrections ({rig.name})"
    assert named in redact(owner, pk("note", "1"), text="timer")["out_of_reach"]

    rig.client.get(f"/v1/rigs/{rig.name}/corrections")
    assert (named in out_of_reach(), "exports" in out_of_reach()) == (False, True)

    remove_rig(name=rig.name, actor="test")
    assert named in out_of_reach()


def test_it_goes_from_briefings_queues_and_the_copies_that_other_runs_made(owner, rig, other_rig, run):
    title = f"{'try a long idea, ' * 11}at {SECRET}"  # a queue cuts it in the middle of the secret
    rig.report(*tried("sum-1", 3, title))
    ids = [pk("experiment", "x-3")]
    picks = Picks(past=ids, background=ids)
    command = start_run(campaign="sum", rig="rig-d", run="sum-2", picks=picks, actor="test").command
    copied = command.payload["queue"][0]["title"]
    assert copied.endswith("at plum-orch…")
    other_rig.report(
        event("command_applied", "sum-2", **command.signed),
        created("sum-2", "sum"),
        event("experiment_added", "sum-2", id="x-1", title=copied, by="owner"),
        event("trial_started", "sum-2", trial="t-1", lane="lane-1", focus=copied),
    )

    answer = redact(owner, pk("attempt", "a-3"), text=SECRET)

    assert holding("plum-orch") == set()
    assert pk("experiment", "x-1", "sum-2") in answer["items"]
    [pending] = other_rig.pending()
    assert verifies(pending["envelope"], signature=pending["signature"], public_pem=signer().public_pem)


def test_all_of_its_free_text_goes_and_how_it_ended_stays(owner, rig, run):
    rig.report(*tried("sum-1", 3, SECRET, reason="ask the night shift", delta=-0.5))

    redact(owner, pk("experiment", "x-3"))

    assert holding(SECRET) == holding("night shift") == set()
    attempt = item("attempt", "a-3")
    assert (attempt.title, attempt.outcome, attempt.facts["verdict"]["delta"]) == (
        "[redacted]",
        "regress",
        -0.5,
    )


def test_the_same_words_in_another_item_stay_and_are_named(owner, rig, run):
    rig.report(note("sum-1", 2, f"one {SECRET}"), note("sum-1", 3, f"two {SECRET}"))

    assert redact(owner, pk("note", "2"), text=SECRET)["still_in"] == [pk("note", "3")]
    assert SECRET in item("note", "3").body


def test_a_try_whose_diff_holds_the_text_as_context_is_named(owner, rig, run):
    text = f"é {SECRET}"
    diff = f"--- a/t.py\n+++ b/t.py\n@@ -1,2 +1,2 @@\n # {text}\n-WD = 0.1\n+WD = 0.2\n"
    later = event("attempt_recorded", "a-9", run="sum-1", lane="lane-1", hypothesis="more decay", diff=diff)
    rig.report(note("sum-1", 2, text), later)

    assert redact(owner, pk("note", "2"), text=text)["still_in"] == [pk("attempt", "a-9")]
    assert redact(owner, pk("attempt", "a-9"), text=text)["still_in"] == []
    assert holding(SECRET) == set()


def test_everyday_words_of_a_redacted_try_are_not_erased_from_later_ones(owner, rig, run):
    redact(owner, pk("attempt", "a-1"))

    rig.report(*tried("sum-1", 3, "unroll the loop by eight"))

    assert item("experiment", "x-3").title == "unroll the loop by eight"
    assert "(submitted)" in item("experiment", "x-3").result


@pytest.mark.parametrize("text", [SECRET, None])
def test_a_resent_report_or_a_repeated_import_does_not_bring_it_back(owner, rig, run, text):
    said, cursor = note("sum-1", 2, f"the password is {SECRET}"), rig.cursor
    rig.report(said)
    log = f"loss\tstatus\tdescription\n3.0\tkeep\tbaseline\n3.2\tdiscard\tlog in with {SECRET}\n".encode()
    import_log(ImportRequest(name="results.tsv", content=log, campaign="sum", actor="test"))
    given = {"text": text} if text else {}
    redact(owner, pk("note", "2"), **given)
    redact(owner, pk("attempt", "a-2", "results.tsv"), **given)

    rig.send(rig.signed([said], cursor=cursor))
    rig.report(said)
    import_log(ImportRequest(name="results.tsv", content=log, campaign="sum", actor="test"))
    import_log(ImportRequest(name="results.tsv", content=log, campaign="elsewhere", actor="test"))

    assert holding(SECRET) == set()


def imported(*descriptions, campaign="sum", **more):
    rows = "".join(
        f"abc123{n}\t3.{n}\t{'discard' if n else 'keep'}\t{said}\n" for n, said in enumerate(descriptions)
    )
    log = f"commit\tloss\tstatus\tdescription\n{rows}".encode()
    import_log(ImportRequest(name="log.tsv", content=log, campaign=campaign, actor="test", **more))
    return list(
        Item.objects.filter(campaign__name=campaign, run__name="log.tsv", kind="attempt")
        .order_by("ref")
        .values_list("title", flat=True)
    )


@pytest.mark.parametrize(
    ("said", "text", "left"),
    [("ask Zelda for a GPU", "Zelda", "ask [redacted] for a GPU"), ("Zelda 2", None, "[redacted]")],
)
def test_a_short_text_stays_out_of_its_row_and_of_no_other(owner, run, said, text, left):
    imported("baseline", said)
    redact(owner, pk("attempt", "a-2", "log.tsv"), **({"text": text} if text else {}))

    assert imported("baseline", said, replace=True, choices=Choices(metric="none")) == ["baseline", left]
    assert imported("baseline", said, campaign="copy") == ["baseline", left]
    assert holding("Zelda") == set()
    assert imported(said, "train on Zelda", campaign="games") == [said, "train on Zelda"]


@pytest.mark.parametrize("title", ["baseline", "baseline (train.py as it came, 5 minutes)"])
def test_the_everyday_title_of_an_erased_row_stays_in_other_logs(owner, run, title):
    imported(title, "lr 0.04")
    for ref in ("a-1", "a-2"):
        redact(owner, pk("attempt", ref, "log.tsv"))

    assert imported("wider", title, "lr 0.04", campaign="other") == ["wider", title, "lr 0.04"]
    assert imported(title, "lr 0.04", replace=True, choices=Choices(metric="none")) == ["[redacted]"] * 2


def test_a_tries_commit_message_goes_with_it(owner, run):
    running = [{"title": f"wip: {SECRET}", "commit": "abc1231", "until": "2099-01-01T00:00:00.000Z"}]
    imported("baseline", running=running)
    imported("baseline", "log in first")
    assert holding(SECRET) == {"kb_event"}

    redact(owner, pk("attempt", "a-2", "log.tsv"))

    assert holding(SECRET) == set()


def test_a_text_that_the_item_lacks_is_refused_and_nothing_changes(owner, run):
    before = Event.objects.count()

    assert "does not hold" in redact(owner, pk("note", "1"), 400, text="THE TIMER")["error"]
    assert "Thermite adds" in redact(owner, pk("note", "1"), 400, text="About: run")["error"]
    assert redact(owner, pk("note", "1"), 400, text="")["error"].startswith("text: ")
    assert Event.objects.count() == before


@pytest.mark.sqlite
@pytest.mark.django_db(transaction=True)
def test_it_is_gone_from_the_bytes_of_sqlites_files(owner, rig, run):
    for number in range(5):  # as a release that wiped no freed page wrote them
        connection.cursor().execute("PRAGMA secure_delete=OFF")
        rig.report(event("research_digest", "sum-1", report=f"{SECRET} {number} " * 900))
    connection.cursor().execute("PRAGMA secure_delete=ON")

    def files():
        database = Path(connection.settings_dict["NAME"])
        return [
            path.name for path in database.parent.glob(f"{database.name}*") if b"plum-" in path.read_bytes()
        ]

    assert files()
    redact(owner, pk("report", "digest"))
    assert files() == []


def test_a_secret_is_removed_at_ingest_and_counted(rig, run):
    rig.report(note("sum-1", 2, f"push with {KEY} now"))

    assert holding(KEY) == set()
    assert item("note", "2").title == "push with [secret removed] now"
    assert Campaign.objects.get().secrets_screened == 1


def test_a_command_lists_and_erases_the_secrets_that_are_stored_already(rig, run, settings):
    settings.THERMITE_SCREEN_SECRETS = False
    rig.report(note("sum-1", 2, f"push with {KEY} now"), *tried("sum-1", 3, f"clone with {KEY}"))
    said = io.StringIO()

    with pytest.raises(CommandError, match="3 found"):
        call_command("kb_secrets", json=True, stdout=said)

    listed = json.loads(said.getvalue())["secrets"]
    assert (listed[0]["item"], listed[0]["kind"]) == (pk("note", "2"), "GitHub token")
    assert KEY not in said.getvalue()
    call_command("kb_secrets", redact=True, stdout=said)
    assert holding(KEY) == set()
