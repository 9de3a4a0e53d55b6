"""Who tests act as: tokens of each role, and rigs that report through the real ingest."""

import json

from rest_framework.test import APIClient

from briefings.commands import issue_command
from grants.rigs import enrol_rig
from kb.models import Item, Run
from kb.protocol.reports import signed_report
from kb.protocol.signing import Signer, new_private_pem
from tests import example
from tests.factories import AT, EventFactory, NoteFactory, RunCreatedFactory, RunFactory, TokenFactory


def token(role, **scope):
    return TokenFactory(role=role, **scope).secret


def api_client(secret):
    return APIClient(headers={"Authorization": f"Bearer {secret}"} if secret else {})


def event(kind, subject, /, *, actor="harness", at=AT, **body):
    return EventFactory(at=at, actor=actor, kind=kind, subject=subject, body=body)


def created(run, campaign, mode="hill_climb"):
    return RunCreatedFactory(subject=run, body__campaign=campaign, body__mode=mode)


def note(run, number, text, kind="lesson", by="lane-1", *, at=AT, **more):
    body = {"id": number, "by": by, "kind": kind, "text": text, **more}
    return NoteFactory(at=at, subject=run, **{f"body__{name}": part for name, part in body.items()})


def assignment(run, campaign, **more):
    return {"run": run, "contract": {"campaign": campaign, "version": 1, "mode": "hill_climb"}, **more}


def item(kind, ref, run="sum-1"):
    return Item.objects.with_origin().get(run__name=run, kind=kind, ref=ref)


class Reporter:
    """A rig's key and its place in its ledger."""

    def __init__(self, name):
        self.name = name
        self.signer = Signer(new_private_pem())
        self.ledger_id = "ledger-1"
        self.cursor = 0

    def signed(self, events, *, cursor=None):
        cursor = self.cursor if cursor is None else cursor
        numbered = [{**event, "id": number} for number, event in enumerate(events, cursor + 1)]
        return signed_report(
            signer=self.signer, rig=self.name, ledger_id=self.ledger_id, cursor=cursor, events=numbered
        )

    def reset(self):
        self.ledger_id += "+"
        self.cursor = 0


class ReportingRig(Reporter):
    def __init__(self, name):
        super().__init__(name)
        self.token = enrol_rig(name=name, actor="test")
        self.client = api_client(self.token)

    def send(self, report):
        body = report if isinstance(report, bytes) else json.dumps(report)
        return self.client.post(f"/v1/rigs/{self.name}/ingest", body, content_type="application/json")

    def report(self, *events):
        response = self.send(self.signed(events))
        assert response.status_code == 200, response.content
        self.cursor += len(events)
        return response.json()

    def report_example(self):
        self.report(*example.events())
        return Run.objects.require(rig=self.name, run="sum-1")

    def assign(self, run, campaign, **more):
        return issue_command(
            rig=self.name,
            kind="assign_campaign",
            payload=assignment(run, campaign, **more),
            actor="owner:api",
        )

    def start(self, run, campaign):
        return RunFactory(rig=self, name=run, campaign=campaign)

    def pending(self):
        return self.client.get(f"/v1/rigs/{self.name}/commands/pending").json()["commands"]

    def ack(self, uid, status="delivered", outcome=None):
        return self.client.post(
            f"/v1/rigs/{self.name}/commands/{uid}/ack", {"status": status, "outcome": outcome}
        )

    def feed(self, run, after=0):
        return self.client.get(f"/v1/rigs/{self.name}/kb", {"run": run, "after": after})
