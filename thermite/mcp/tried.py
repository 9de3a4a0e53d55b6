"""The tools that answer "was this tried?"."""

from pydantic import Field

from kb.access import Access
from kb.tried import tried
from thermite.mcp.budget import excerpted, first_that_fit, page, size
from thermite.mcp.registry import READERS, Paged, tool
from thermite.mcp.tool import Answer


class TriedArguments(Paged):
    q: str = Field(min_length=1, description="The idea, in words.")
    campaigns: list[str] | None = Field(
        None, description="The folders to look in; every folder when left out."
    )
    limit: int = Field(10, ge=1, le=100)


@tool(READERS)
def kb_tried(arguments: TriedArguments, access: Access) -> Answer:
    """Ask whether an idea was tried. Gives a tally and the closest past tries, each with how it ended."""
    answer = tried(q=arguments.q, campaigns=access.within(arguments.campaigns), limit=arguments.limit)
    items = [excerpted(item) for item in answer.pop("items")[arguments.offset :]]
    related = [excerpted(item) for item in answer.get("related", [])]
    answer["related"] = first_that_fit([item for item in related if size(item) < 6000], 6000)
    return page(answer, "items", items, offset=arguments.offset)
