"""The store behind `thermite serve --demo`: made-up research, reported through the real ingest."""

import re
from datetime import timedelta
from importlib.resources import files
from typing import Any

import yaml
from django.db import connection, transaction
from django.utils import timezone

from briefings.campaigns import save_campaign
from briefings.commands import acknowledge
from briefings.start import Picks, start_run
from briefings.suggestions import suggest
from grants.audit import OWNER_UI
from grants.granting import grant
from grants.rigs import enrol_rig
from kb.models import Campaign, Item, Rig, Run
from kb.pages.access import OWNER
from kb.protocol.reports import signed_report
from kb.protocol.signing import Signer, new_private_pem
from kb.protocol.tags import Tagging
from kb.protocol.times import stamp
from sync.catchup import catch_up_or_fail
from sync.corrections.retracting import retract
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.ingest import ingest
from sync.notes import Note, write_note
from sync.tagging.tags import tag
from thermite.demo.run_events import RunEvents

TRY_TAKES = timedelta(minutes=40)


def fill_demo() -> None:
    """Fill the store, unless it holds something already."""
    with transaction.atomic():
        if not Campaign.objects.exists():
            _fill(yaml.safe_load((files(__name__) / "research.yaml").read_text(encoding="utf-8")))
    connection.close()


def _fill(demo: dict[str, Any]) -> None:
    signers = {name: Signer(new_private_pem()) for name in demo["rigs"]}
    for name in signers:
        enrol_rig(name=name, actor=OWNER_UI)
    for campaign in demo["campaigns"]:
        save_campaign(name=campaign["name"], mode=campaign["mode"], goal=campaign["goal"], actor=OWNER_UI)
        for folder in campaign.get("reads", []):
            grant(campaign=campaign["name"], reads=folder, actor=OWNER_UI)
        for run in campaign["runs"]:
            _play(campaign, run, signers[run["rig"]])
    logs = demo["logs"]
    for run in logs["runs"]:
        _import(logs, run)
    tag(campaign=logs["campaign"], batch=Tagging(ideas=logs["ideas"]), actor=OWNER_UI)
    for title, text in logs["lessons"].items():
        about = Item.objects.get(kind="experiment", title=title)
        write_note(OWNER, campaign=logs["campaign"], note=Note(kind="lesson", text=text, about=about.pk))


def _import(logs: dict[str, Any], run: dict[str, Any]) -> None:
    start = timezone.now() - timedelta(hours=run["hours_ago"])
    rows = [f"{row} | {stamp(start + n * TRY_TAKES)}" for n, row in enumerate(run["rows"].splitlines())]
    log = re.sub(r" *\| *", "\t", "\n".join([f"{logs['columns']} | time", *rows, ""])).encode()
    import_log(
        ImportRequest(
            name="results.tsv", content=log, campaign=logs["campaign"], run=run["name"], actor=OWNER_UI
        )
    )


def _play(campaign: dict[str, Any], run: dict[str, Any], signer: Signer) -> None:
    """Start the run as the owner would, then be its rig."""
    suggested = suggest(campaign=campaign["name"], goal="", budget=1200)
    picks = Picks(background=[suggestion.item.pk for suggestion in suggested])
    command = start_run(campaign=campaign["name"], rig=run["rig"], picks=picks, actor=OWNER_UI).command
    rig = Rig.objects.require(run["rig"])
    acknowledge(rig=rig, uid=command.uid, status="delivered", outcome={"run": command.run})

    story = RunEvents(command.payload, start=timezone.now() - timedelta(hours=run["hours_ago"]))
    story.tell(run, metric=campaign.get("metric"), file=campaign.get("file"))
    ledger = rig.current_ledger()
    cursor = ledger.stored_through if ledger else 0
    events = [{"id": number, **event} for number, event in enumerate(story.events, cursor + 1)]
    ingest(
        rig=rig,
        sent=signed_report(signer=signer, rig=rig.name, ledger_id="demo", cursor=cursor, events=events),
    )
    catch_up_or_fail()
    for ref, why in story.retractions.items():
        attempt = Run.objects.require(rig=rig.name, run=story.run).items.get(kind="attempt", ref=ref)
        retract(ids=[attempt.pk], why=why, actor=OWNER_UI)
