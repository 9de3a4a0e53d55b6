"""The tools. Each checks its arguments with a model, and calls the function that REST and the pages call."""

from typing import Any

from pydantic import Field

from briefings import commands
from briefings.vetting import in_own_words
from grants.granting import grant, revoke
from grants.reading import folders
from kb.access import Access
from kb.answers import item_answer, search_answer
from kb.journal import run_view
from kb.models import Run
from kb.protocol.commands import CommandKind
from kb.protocol.names import DATA_NOTE
from kb.search import Query
from thermite.mcp.budget import excerpted, page, room_beside, shortened, start_that_fits
from thermite.mcp.registry import EVERYONE, READERS, STEWARDS, Arguments, Paged, tool
from thermite.mcp.tool import Answer
from thermite.mcp.tried import TriedArguments as TriedArguments
from thermite.mcp.tried import kb_tried as kb_tried


class ReadArguments(Paged):
    id: int = Field(description="The item's id, from kb_search or kb_tried.")
    diff: bool = Field(False, description="Read a try's diff in place of its text.")


class GrantArguments(Arguments):
    campaign: str = Field(description="The campaign whose agents read.")
    reads: str = Field(description="The campaign whose folder they read.")


class RunArguments(Paged):
    rig: str
    run: str


class CommandArguments(Arguments):
    rig: str
    kind: CommandKind
    payload: dict[str, Any] = Field(
        description="assign_campaign: {run, contract: {campaign, version, mode}, direction?, agents?, "
        "queue?: [{from: {run, id}}], briefing?: [{from: {campaign, run, kind, ref}}]}. "
        "pause_run and close_run: {run, reason}. resume_run: {run}."
    )
    ttl_minutes: int = Field(commands.DEFAULT_TTL_MINUTES, ge=1, le=commands.MAX_TTL_MINUTES)


@tool(READERS)
def kb_folders(arguments: Paged, access: Access) -> Answer:
    """List the campaign folders of the knowledge base, with their counts and who may read each."""
    return page(
        {"note": DATA_NOTE}, "folders", folders(access.folders)[arguments.offset :], offset=arguments.offset
    )


@tool(READERS)
def kb_search(arguments: Query, access: Access) -> Answer:
    """Search past research. By default every word must match, newest change first; with mode "ranked" any
    word may match, best first. Long texts come as excerpts: kb_read gives the whole."""
    readable = access.within(arguments.campaigns)
    answer: dict[str, Any] = dict(search_answer(arguments.model_copy(update={"campaigns": readable})))
    if "facets" in answer:
        answer["facets"] = {
            name: dict(list(counts.items())[:20]) for name, counts in answer["facets"].items()
        }
    items = [excerpted(item) for item in answer.pop("items")]
    return page(answer, "items", items, offset=arguments.offset, more=answer["more"])


@tool(READERS)
def kb_read(arguments: ReadArguments, access: Access) -> Answer:
    """Read one item whole, with its history."""
    item = item_answer(arguments.id, folders=access.folders, erasures=access.role == "owner")
    rest = ((item["diff"] or "") if arguments.diff else item["body"])[arguments.offset :]
    answer = excerpted({**item, "body": "", "history": shortened(item["history"][-20:], 80)})
    answer["body"] = start_that_fits(rest, room_beside(answer))
    if answer["body"] != rest:
        answer["next_offset"] = arguments.offset + len(answer["body"])
        answer["read_on"] = f"The text goes on: call again with offset {answer['next_offset']}."
    return answer


@tool(STEWARDS, writes=True)
def kb_grant(arguments: GrantArguments, access: Access) -> Answer:
    """Let a campaign's agents read another campaign's folder."""
    return {**arguments.model_dump(), "said": grant(**arguments.model_dump(), actor=access.actor)}


@tool(STEWARDS, writes=True)
def kb_revoke(arguments: GrantArguments, access: Access) -> Answer:
    """Stop a campaign's agents reading another campaign's folder."""
    return {**arguments.model_dump(), "said": revoke(**arguments.model_dump(), actor=access.actor)}


@tool(EVERYONE)
def get_run(arguments: RunArguments, access: Access) -> Answer:
    """A run's campaign and status, and its journal: every field note, oldest first."""
    [run] = run_view([Run.objects.require(rig=arguments.rig, run=arguments.run)])
    notes = [shortened(note, 2000) for note in run.pop("journal")[arguments.offset :]]
    return page({"note": DATA_NOTE, **run}, "journal", notes, offset=arguments.offset)


@tool(EVERYONE, writes=True)
def issue_command(arguments: CommandArguments, access: Access) -> Answer:
    """Send a rig a signed command. Only the owner closes a run. In a briefing or a queue, name each item with
    `from`: control puts in its own words for it, and leaves out what the campaign may not read."""
    wanted = arguments.model_dump()
    if arguments.kind == "assign_campaign":
        wanted["payload"] = in_own_words(arguments.payload)
    command = commands.issue_command(**wanted, actor=access.actor)
    kept: dict[str, int] = {
        part: len(command.payload.get(part, []))
        for part in ("briefing", "queue")
        if part in arguments.payload
    }
    return {"id": command.uid, "status": command.status, **kept}
