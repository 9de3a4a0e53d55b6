"""The state of the rig and of each of its runs."""

import time
from typing import Any

from kb.protocol.names import spoken
from kb.protocol.signing import fingerprint
from thermite.rig.isolation import why_not_isolated
from thermite.rig.supervisor import reporting, syncing
from thermite.rig.supervisor.links import Links


def status_of(links: Links) -> dict[str, Any]:
    home, status = links.settings.home, links.harness.get("/v1/status")
    sent = reporting.ReportState.load(home / reporting.STATE_FILE)
    reported = sent.cursor if sent and sent.ledger_id == status["ledger_id"] else 0
    places = (syncing.SyncState.load(home / syncing.STATE_FILE) or syncing.SyncState()).runs
    for run in status["runs"]:
        place = places.get(run["run"], syncing.FeedPosition())
        run |= {"cursor": place.cursor, "assigned": place.ask_again_at < time.time()}
        del run["status_event"]
    return {
        **status,
        "control": links.control.url,
        "fingerprint": fingerprint(links.signer.public_pem),
        "not_isolated": why_not_isolated(links.settings),
        "unreported": status["events"] - reported,
    }


def status_lines(status: dict[str, Any]) -> list[str]:
    lines = [
        f"Rig {status['rig']} (key {status['fingerprint']}), control at {status['control']}",
        "Harness: " + ("running" if status["serving"] else "not running; start it with `thermite rig serve`"),
        f"Ledger: {status['events']} events, {status['unreported']} not reported yet",
        "Agents: " + (f"not isolated, because {why}" if (why := status["not_isolated"]) else "isolated"),
    ]
    for run in status["runs"]:
        trials = ", ".join(f"{trial['trial']} ({trial['lane']})" for trial in run["trials"])
        past = ", ".join(f"{name} ({sum(kinds.values())})" for name, kinds in run["past_research"].items())
        lines += [
            "",
            f"{run['run']}: {run['status']}, {spoken(run['mode'])}, campaign {run['campaign']}",
            f"  Trials at work: {trials or 'none'}; queued: {run['queued']}; field notes: {run['notes']}",
            f"  Past research: {past or 'none'}"
            + ("" if run["assigned"] else " (control did not assign it)"),
            f"  Folder: {run['folder']}",
        ]
    return lines if status["runs"] else [*lines, "No runs yet: start one from a campaign’s page on control."]
