"""A harness in this process, and a stand-in for control that answers what a test tells it to."""

import json
import threading
import uuid
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from kb.protocol.items.wire import as_told
from kb.protocol.signing import Signer, new_private_pem
from kb.protocol.times import stamp
from tests.disk import contents
from thermite.rig.enrolment import IDENTITY_FILE, MEMBERSHIP_FILE, Identity, Membership
from thermite.rig.feed import Corrections, FeedPart
from thermite.rig.harness import shifts, tools
from thermite.rig.harness.brief_text import brief_text
from thermite.rig.harness.briefs import brief_of
from thermite.rig.harness.corrections import apply_corrections
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import get_run
from thermite.rig.isolation import why_not_isolated
from thermite.rig.settings import Settings

CONTROL = Signer(new_private_pem())
RUN = "sum-2"
CAN_ISOLATE = not why_not_isolated(Settings.from_environment({}))
needs_bubblewrap = pytest.mark.skipif(not CAN_ISOLATE, reason="needs bubblewrap and user namespaces")


def joined(folder, *, url="http://127.0.0.1:1", **env):
    env = {"THERMITE_ISOLATE_AGENTS": str(int(CAN_ISOLATE)), **env}
    settings = Settings.from_environment(
        {"THERMITE_RIG_DIR": str(folder), "THERMITE_HARNESS_LISTEN": "127.0.0.1:0", **env}
    )
    Identity(rig="rig-d", control_key=CONTROL.public_pem).save(settings.state / IDENTITY_FILE)
    Membership(rig="rig-d", url=url, token="the-rigs-token").save(settings.home / MEMBERSHIP_FILE)
    return settings


def command(kind, payload, *, signer=CONTROL, minutes_ago=0, **changes):
    issued = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    envelope = {
        "v": 1,
        "id": str(uuid.uuid4()),
        "rig": "rig-d",
        "kind": kind,
        "issued_by": "owner:api",
        "issued_at": stamp(issued),
        "expires_at": stamp(issued + timedelta(hours=1)),
        "payload": payload,
        **changes,
    }
    return {"envelope": envelope, "signature": signer.sign(envelope)}


def assignment(run=RUN, *, mode="hill_climb", campaign="sum-speed", **more):
    return {"run": run, "contract": {"campaign": campaign, "version": 1, "mode": mode}, **more}


def briefed(text):
    return {"text": text, "from": {"campaign": "sum-speed", "run": "sum-1", "kind": "note", "ref": "4"}}


def past(number, **changes):
    """An item as control's feed sends it."""
    return {
        "id": number,
        "seq": number,
        "campaign": "sum-speed",
        "rig": "rig-c",
        "ledger": "first",
        "run": "sum-1",
        "kind": "note",
        "ref": str(number),
        "title": f"Note {number}",
        "body": f"Text {number}",
        "by": "lane-1",
        "url": None,
        "sub": "observation",
        "at": "2026-10-20T08:14:05.000Z",
        "updated_at": "2026-10-20T08:14:05.000Z",
        "outcome": None,
        "result": None,
        **changes,
    }


RETRACTION = {"why": "The benchmark was broken", "by": "owner:api", "at": "2026-10-21T08:00:00.000Z"}


def correction(item, *, shown=True, **changes):
    """What control says of a corrected item. `item` is the item as it stands now."""
    marks = {"retracted": None, "doubted": []} | {
        name: changes[name] for name in changes.keys() & {"retracted", "doubted"}
    }
    names = {name: item[name] for name in ("seq", "campaign", "rig", "ledger", "run", "kind", "ref")}
    told = as_told(item | marks) if shown else None
    return {**names, **marks, "erased": [], "briefed": [], "item": told, **changes}


class DirectRig:
    """The harness of rig-d, called directly."""

    def __init__(self, settings):
        self.settings = settings
        self.harness = Harness(settings)
        self.folder = settings.research(RUN)
        self.knowledge = self.folder / "knowledge"
        self._shifts = {}

    def restart(self):
        self.harness.close()
        self.harness = Harness(self.settings)

    def assign(self, run=RUN, **more):
        result = self.harness.apply(command("assign_campaign", assignment(run, **more)))
        assert result["status"] == "delivered", result
        return self

    def trial(self, lane=1, run=RUN):
        opening = shifts.Opening(role="worker", lane=lane, shift=uuid.uuid4().hex)
        writer, _ = shifts.open_shift(self.harness.ledger, get_run(self.harness.ledger, run), opening)
        self._shifts[writer] = opening.shift
        return writer

    def end(self, writer):
        return self.harness.end_shift(self._shifts[writer], shifts.Ending(stopped="finished", error=None))

    def call(self, writer, name, *, key=None, **given):
        return tools.call(self.harness, writer, name=name, given=given, key=key)

    def record(self, kind, given, *, by=None, run=RUN):
        return tools.record(self.harness, run=run, kind=kind, by=by, given=given, key=None)

    def receive(self, *items, folders=("sum-speed",), run=RUN, **more):
        return self.harness.receive(run, FeedPart(folders=list(folders), items=list(items), **more))

    def correct(self, *corrections, folders=None):
        apply_corrections(self.harness, Corrections(folders=folders or {}, corrections=list(corrections)))

    def own(self, kind, ref):
        """Names one of the run's own items, for `correction`."""
        return past(1, rig="rig-d", ledger=self.harness.ledger.id, run=RUN, kind=kind, ref=str(ref))

    def brief(self, role, **reader):
        return brief_of(self.harness, shifts.Briefed(role=role, **reader).in_run(RUN))

    def text(self, role, **reader):
        return brief_text(self.brief(role, **reader))

    def events(self, kind):
        return [event for event in self.harness.ledger.events() if event["kind"] == kind]

    def item(self, kind, ref):
        return self.harness.ledger.item(RUN, kind, ref)

    def files(self, run=RUN):
        return files_under(self.settings.research(run) / "knowledge")

    def set_status(self, kind, run=RUN):
        assert self.harness.apply(command(kind, {"run": run, "reason": "asked"}))["status"] == "delivered"

    def files_with(self, text):
        """The rig's files, databases included, whose bytes hold `text` in any case."""
        every = contents(self.settings.state.parent)
        return [path for path, held in every.items() if text.lower().encode() in held.lower()]


def files_under(knowledge):
    return sorted(path.relative_to(knowledge).as_posix() for path in knowledge.glob("*/*/*"))


class StandIn(ThreadingHTTPServer):
    """Its feed pages through `items`, unless `refusal` is set. It keeps each `after` that it was asked."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.items, self.folders, self.page_size = [], ["sum-speed"], 500
        self.refusal, self.guides = None, {}
        self.corrections, self.readable = [], {}
        self.asked, self.events, self.reports = [], [], 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, route, query, body):
        if route == "kb":
            after = int(query["after"])
            self.asked.append(after)
            if self.refusal:
                return self.refusal
            items = self.items[after : after + self.page_size]
            through = after + len(items)
            return 200, {
                "folders": self.folders,
                "items": items,
                "next": through,
                "more": through < len(self.items),
                "guides": self.guides,
            }
        if route == "corrections":
            after = int(query["after"])
            waiting = [one for one in self.corrections if one["seq"] > after]
            page = waiting[: self.page_size]
            return 200, {
                "folders": self.readable,
                "corrections": page,
                "next": page[-1]["seq"] if page else after,
                "more": len(page) < len(waiting),
            }
        if route == "ingest":
            self.reports += 1
            if body["cursor"] > len(self.events):
                return 409, {"error": "a gap in the event stream", "expected_cursor": len(self.events)}
            self.events += body["events"][len(self.events) - body["cursor"] :]
        return 200, {"commands": [], "servers": []}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = self.server.answer(
            address.path.rpartition("/")[2], dict(parse_qsl(address.query)), body
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
