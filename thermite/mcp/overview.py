"""The tools that tell what happened, without being asked about one idea."""

from pydantic import Field

from briefings.brief import brief_for
from kb.access import Access
from kb.engine.overview.brief import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET
from kb.protocol.names import Name
from thermite.mcp.budget import room_beside, start_that_fits
from thermite.mcp.registry import READERS, Arguments, tool
from thermite.mcp.tool import Answer


class BriefArguments(Arguments):
    campaign: Name | None = Field(None, description="Your own campaign. A loop's token implies it.")
    run: Name | None = Field(None, description="Your own run, whose last attempts are then shown.")
    budget: int = Field(DEFAULT_BUDGET, ge=MIN_BUDGET, le=MAX_BUDGET, description="In characters.")


@tool(READERS)
def kb_brief(arguments: BriefArguments, access: Access) -> Answer:
    """Call this before you choose an experiment: the best so far, wins, dead ends and open ideas."""
    return {"text": start_that_fits(brief_for(access, **arguments.model_dump()), room_beside({}))}
