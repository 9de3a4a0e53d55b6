"""Sends the ledger's events to control, in signed pages."""

import json
from typing import NamedTuple

from filelock import FileLock

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.reports import signed_report
from thermite.rig.state_files import StateFile
from thermite.rig.supervisor.links import Links

STATE_FILE = "report-state.json"


class ReportState(StateFile):
    ledger_id: str = ""
    cursor: int = 0  # control has every event through this one


class Reported(NamedTuple):
    events: int
    resent: bool  # control had lost events, as after a restore from an older backup


def report(links: Links, *, even_if_empty: bool = True) -> Reported:
    """Send what control lacks. An empty report shows that the rig is alive, and reveals lost events."""
    path = links.settings.home / STATE_FILE
    with FileLock(path.with_suffix(".lock")):
        state = ReportState.load(path) or ReportState()
        sent, resent = 0, False
        while True:
            page = links.harness.get("/v1/events", ledger=state.ledger_id, after=state.cursor)
            cursor, events = page["cursor"], page["events"]
            if cursor > page["latest"]:  # an older copy of the ledger was put back, and would reuse ids
                raise Conflict(
                    f"control has {cursor} events, more than this ledger: run `thermite rig reset`"
                )
            if not (events or even_if_empty or resent) and page["ledger_id"] == state.ledger_id:
                return Reported(sent, resent)
            signed = signed_report(
                signer=links.signer,
                rig=links.rig,
                ledger_id=page["ledger_id"],
                cursor=cursor,
                events=events,
                latest_event=page["latest"],
            )
            try:
                links.control.request(
                    "POST",
                    f"/v1/rigs/{links.rig}/ingest",
                    content=json.dumps(signed).encode(),
                    headers={"Content-Type": "application/json"},
                )
                reached, done = signed["next"], signed["next"] >= page["latest"]
                sent += len(events)
            except Refusal as refusal:
                reached, done, resent = _expected(refusal, cursor=cursor), False, True
            if (page["ledger_id"], reached) != (state.ledger_id, state.cursor):
                state = ReportState(ledger_id=page["ledger_id"], cursor=reached)
                state.save(path)
            if done:
                return Reported(sent, resent)


def _expected(refusal: Refusal, *, cursor: int) -> int:
    expected = refusal.extra.get("expected_cursor")
    if not isinstance(expected, int) or expected == cursor:
        raise refusal
    return expected
