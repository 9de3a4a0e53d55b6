"""The tests' campaigns, tokens, events and runs. None writes a row: each goes the way that a user's would."""

import factory

from briefings.campaigns import save_campaign
from grants.tokens import Issued, issue_token
from kb.models import Campaign, Run

AT = "2026-10-20T08:00:00.000Z"


class CampaignFactory(factory.Factory):
    """A campaign that the owner saved. It has a folder once it has a run."""

    class Meta:
        model = Campaign

    name = factory.Sequence("campaign-{}".format)
    mode = "goal"
    actor = "test"

    @classmethod
    def _create(cls, model_class, **fields):
        return save_campaign(**fields).campaign


class TokenFactory(factory.Factory):
    class Meta:
        model = Issued

    role = "owner"
    name = factory.LazyAttribute(lambda token: f"test {token.role}")
    campaign = factory.LazyAttribute(lambda token: CampaignFactory().name if token.role == "loop" else None)
    actor = "test"

    @classmethod
    def _create(cls, model_class, **fields):
        return issue_token(**fields)


class EventFactory(factory.DictFactory):
    """An event as a rig's ledger holds it, but for the id that its report gives it."""

    at = AT
    actor = "harness"


class RunCreatedFactory(EventFactory):
    actor = "owner:api"
    kind = "run_created"
    body = factory.Dict({"campaign": "sum-speed", "mode": "hill_climb"})


class NoteFactory(EventFactory):
    actor = factory.LazyAttribute(lambda note: note.body["by"])
    kind = "journal_note"
    body = factory.Dict({"id": factory.Sequence(int), "by": "lane-1", "kind": "lesson", "text": "A lesson"})


class RunFactory(factory.Factory):
    """A run that control assigned to `rig`, a `ReportingRig`, which then reported its start to the ingest."""

    class Meta:
        model = Run

    name = factory.Sequence("run-{}".format)
    campaign = factory.LazyFunction(lambda: CampaignFactory(mode="hill_climb").name)

    @classmethod
    def _create(cls, model_class, *, rig, name, campaign):
        rig.assign(name, campaign)
        rig.report(RunCreatedFactory(subject=name, body__campaign=campaign))
        return Run.objects.require(rig=rig.name, run=name)
