"""What a campaign's agent should know before its next experiment."""

from grants.reading import readable_folders
from kb.access import Access
from kb.engine.overview.brief import DEFAULT_BUDGET, brief
from kb.models import Campaign
from kb.protocol.errors import Refusal
from kb.tried import past


def brief_for(
    access: Access, *, campaign: str | None = None, run: str | None = None, budget: int = DEFAULT_BUDGET
) -> str:
    """From the folders that both the campaign and the caller may read. `run` is the asker's own."""
    if not (name := campaign or access.campaign):
        raise Refusal("campaign is required")
    known = Campaign.objects.require(access.require(name))
    own = known.runs.with_origin().filter(name=run).order_by("pk").last() if run else None
    tries = past(list(filter(access.may_read, readable_folders(known.name))))
    return brief(tries, campaign=known.name, run=own.origin if own else None, budget=budget)
