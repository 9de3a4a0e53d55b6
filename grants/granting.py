"""Adding and removing grants. Each returns what to tell the owner."""

from django.db import transaction

from grants import audit
from grants.models import Grant
from kb.models import Campaign
from kb.protocol.errors import Refusal


class GrantRefused(Refusal):
    """`message` is the wording for tools, and `sentence` the wording for a page."""

    def __init__(self, message: str, sentence: str, *, status: int = 400) -> None:
        super().__init__(message, status=status)
        self.sentence = sentence


@transaction.atomic
def grant(*, campaign: str, reads: str, actor: str) -> str:
    reader = Campaign.objects.require(campaign)
    if not reads:
        raise GrantRefused("reads: name the folder to add", "Choose a folder to add.")
    if reads == campaign:
        raise GrantRefused(
            "a campaign always reads its own folder: name another campaign",
            "A campaign always reads its own folder: choose another campaign’s.",
        )
    folder = Campaign.objects.named(reads)
    if folder is None:
        raise GrantRefused(f"no campaign {reads}", f"Control has no campaign named {reads}.", status=404)
    _, added = Grant.objects.get_or_create(campaign=reader, reads=folder, defaults={"granted_by": actor})
    if not added:
        return f"{campaign} reads {reads} already."
    audit.record(actor=actor, action="kb_grant", campaign=campaign, reads=reads)
    return f"{campaign}’s agents may now read {reads}’s folder. Runs at work get it at their next sync."


@transaction.atomic
def revoke(*, campaign: str, reads: str, actor: str) -> str:
    reader, folder = Campaign.objects.named(campaign), Campaign.objects.named(reads)
    removed, _ = Grant.objects.filter(campaign=reader, reads=folder).delete()
    if not removed:
        raise GrantRefused(
            f"{campaign} does not read {reads}", f"{campaign} does not read {reads}.", status=404
        )
    audit.record(actor=actor, action="kb_revoke", campaign=campaign, reads=reads)
    return f"{campaign}’s agents no longer read {reads}’s folder. Runs at work drop it at their next sync."
