"""The tools that answer "was this tried?"."""

from typing import Any

from pydantic import Field

from kb.access import Access
from kb.engine.tried import MAX_ALSO, check_text
from kb.protocol.events import Changes, Diff
from kb.protocol.names import Name
from kb.tried import tried_by
from thermite.mcp.budget import excerpted, first_that_fit, page, shortened, size
from thermite.mcp.registry import READERS, Arguments, Paged, tool
from thermite.mcp.tool import Answer

_ROOM = 5000  # bytes for each of `maybe` and `related`
# What it takes to judge a try that may be the idea. kb_read gives the rest.
_TO_JUDGE = (
    *("id", "campaign", "run", "ref", "title", "outcome", "delta", "reason", "doubted"),
    *("changes", "base", "here", "kept_since", "closeness", "relation", "why"),
    *("role", "strength", "suspect", "ideas"),
)


class CheckArguments(Arguments):
    q: str = Field("", description="The idea, in words. Give this, `diff` or `changes`, or several.")
    also: list[str] | None = Field(
        None,
        max_length=MAX_ALSO,
        description="Two to four other wordings, with the names that the code and the log would use.",
    )
    idea: str | None = Field(None, description="The key of a known idea, in place of `q`.")
    diff: Diff | None = Field(None, description="The change as a unified diff.")
    changes: Changes | None = Field(None, description="The settings that it changes.")
    campaign: Name | None = Field(None, description="Your own campaign, in which a failure is a repeat.")
    run: Name | None = Field(None, description="Your own run, against whose code the evidence is weighed.")
    campaigns: list[str] | None = Field(
        None, description="The folders to look in; every folder when left out or empty."
    )


class TriedArguments(CheckArguments, Paged):
    limit: int = Field(10, ge=1, le=100)


@tool(READERS)
def kb_check(arguments: CheckArguments, access: Access) -> Answer:
    """Call this before an experiment. Says whether the idea was tried. Drop it only on `skip` or `wait`."""
    answer = tried_by(access, **arguments.model_dump())
    return {
        "kind": answer["advice"]["kind"],
        "action": answer["advice"]["action"],
        "text": check_text(answer),
    }


@tool(READERS)
def kb_tried(arguments: TriedArguments, access: Access) -> Answer:
    """Ask whether an idea was tried, and get every field of the closest tries. kb_check is much shorter."""
    answer: dict[str, Any] = dict(tried_by(access, **arguments.model_dump(exclude={"offset"})))
    items = [excerpted(item) for item in answer.pop("items")[arguments.offset :]]
    others = {
        "maybe": [shortened({name: one[name] for name in _TO_JUDGE}) for one in answer["maybe"]],
        "related": [excerpted(one) for one in answer["related"]],
    }
    for part, tries in others.items():
        answer[part] = first_that_fit([one for one in tries if size(one) < _ROOM], _ROOM)
    return page(answer, "items", items, offset=arguments.offset)
