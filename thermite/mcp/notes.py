"""The tool with which an agent leaves a note."""

from pydantic import Field

from grants.models import Role
from kb.access import Access
from kb.protocol.errors import Refusal
from kb.protocol.names import Name
from sync.notes import Note, write_note
from thermite.mcp.registry import STEWARDS, tool
from thermite.mcp.tool import Answer


class NoteArguments(Note):
    campaign: Name | None = Field(None, description="Your own campaign. A loop's token implies it.")


@tool((*STEWARDS, Role.LOOP), writes=True, only_adds=True)
def kb_note(arguments: NoteArguments, access: Access) -> Answer:
    """Leave a lesson for later agents: what a result does not show, such as why a try failed."""
    if not (campaign := arguments.campaign or access.campaign):
        raise Refusal("campaign: name the campaign that takes the note")
    item = write_note(access, campaign=campaign, note=arguments)
    return {"id": item.pk, "campaign": campaign, "run": item.run.name}
