"""The tools with which an agent names ideas and tags tries."""

from pydantic import Field

from kb.access import Access
from kb.protocol.errors import Refusal
from kb.protocol.names import Name
from kb.protocol.tags import MAX_BATCH, Tagging
from sync.tagging.reading import ideas_for, untagged_for
from sync.tagging.tags import tag_as
from thermite.mcp.budget import MAX_ANSWER_BYTES, first_that_fit, page, room_beside, shortened
from thermite.mcp.registry import READERS, STEWARDS, Arguments, Paged, tool
from thermite.mcp.tool import Answer

TAGGERS = (*STEWARDS, "loop")


class InCampaign(Arguments):
    campaign: Name | None = Field(None, description="A loop's token implies it.")

    def folder(self, access: Access) -> str:
        if name := self.campaign or access.campaign:
            return name
        raise Refusal("campaign: name the campaign")


class IdeasArguments(InCampaign, Paged):
    q: str = Field("", max_length=2000, description="Words of an idea. Without them, the most tried first.")


class UntaggedArguments(InCampaign):
    limit: int = Field(50, ge=1, le=MAX_BATCH)
    after: int = Field(0, ge=0, description="Pass over the tries up to this id.")


class TagArguments(InCampaign, Tagging):
    pass


@tool(READERS)
def kb_ideas(arguments: IdeasArguments, access: Access) -> Answer:
    """A campaign's ideas, each with its key, its other wordings and how its tries ended."""
    found = ideas_for(access, campaign=arguments.folder(access), q=arguments.q, limit=arguments.offset + 100)
    return page({}, "ideas", found["ideas"][arguments.offset :], offset=arguments.offset, more=found["more"])


@tool(TAGGERS)
def kb_untagged(arguments: UntaggedArguments, access: Access) -> Answer:
    """The next tries that nobody has tagged, with instructions. Send your answer to kb_tag, and ask again."""
    asked = arguments.model_dump(exclude={"campaign"})
    found = untagged_for(access, campaign=arguments.folder(access), **asked)
    names = [{"key": idea["key"], "name": idea["name"]} for idea in found["ideas"]]
    answer = {**found, "ideas": first_that_fit(names, MAX_ANSWER_BYTES // 2), "tries": []}
    if len(answer["ideas"]) < len(names):  # type: ignore[arg-type]
        answer["read_on"] = (
            "These are the most tried ideas. Look for others with kb_ideas before you add one."
        )
    return {**answer, "tries": first_that_fit(list(map(shortened, found["tries"])), room_beside(answer))}


@tool(TAGGERS, writes=True)
def kb_tag(arguments: TagArguments, access: Access) -> Answer:
    """Save ideas, and tag tries with their keys. A try's `denied` says "not this idea" of a wrong match."""
    return tag_as(access, campaign=arguments.folder(access), batch=arguments)
