"""The commands that control signs and a rig's harness applies."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from kb.protocol.errors import Refusal
from kb.protocol.names import Mode, Name, RigName
from kb.protocol.times import Time
from kb.protocol.wire import checked

CommandKind = Literal["assign_campaign", "pause_run", "resume_run", "close_run"]
COMMAND_KINDS: tuple[CommandKind, ...] = get_args(CommandKind)

MAX_BRIEFING_ITEMS = 200
MAX_BRIEFING_TEXT = 4000
MAX_QUEUE = 500
MAX_QUEUED_TITLE = 200
MAX_QUEUED_DETAILS = 4000
MAX_QUEUED_FAMILY = 80
MAX_QUEUED_WHY = 2000
MAX_QUEUED_BY = 80

Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", serialize_by_alias=True)


class Envelope(BaseModel):
    v: Literal[1]
    id: str
    rig: RigName
    kind: str
    issued_by: str
    issued_at: Time
    expires_at: Time
    payload: dict[str, Any]


class Contract(BaseModel):
    """Other fields are kept as they come. Control adds `goal` and `mcp_servers` from a saved campaign."""

    model_config = ConfigDict(strict=True, extra="allow")

    campaign: Name
    version: int = Field(ge=0, lt=2**31)
    mode: Mode


class BriefingOrigin(Strict):
    campaign: str = Field(min_length=1, max_length=200)
    run: Name
    kind: str = Field(min_length=1, max_length=40)
    ref: str = Field(min_length=1, max_length=200)


class BriefingItem(Strict):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_BRIEFING_TEXT)]
    origin: BriefingOrigin = Field(alias="from")


class QueueOrigin(Strict):
    run: Name
    id: str = Field(min_length=1, max_length=200)


class QueuedExperiment(Strict):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUEUED_TITLE)]
    details: str | None = Field(None, max_length=MAX_QUEUED_DETAILS)
    family: str | None = Field(None, max_length=MAX_QUEUED_FAMILY)
    why: str | None = Field(None, max_length=MAX_QUEUED_WHY)
    by: str = Field("owner", min_length=1, max_length=MAX_QUEUED_BY)
    state: Literal["queued", "proposed"] = "queued"
    origin: QueueOrigin | None = Field(None, alias="from")


class RunPayload(Strict):
    run: Name


class AssignCampaign(RunPayload):
    contract: Contract
    contract_sha: str | None = None
    seed: dict[str, Any] | None = None
    direction: str | None = Field(None, max_length=4000)
    agents: bool = True
    queue: list[QueuedExperiment] = Field([], max_length=MAX_QUEUE)
    briefing: list[BriefingItem] = Field([], max_length=MAX_BRIEFING_ITEMS)


class StopRun(RunPayload):
    reason: Trimmed = Field(min_length=1, max_length=2000)


PAYLOADS: dict[str, type[RunPayload]] = {
    "assign_campaign": AssignCampaign,
    "pause_run": StopRun,
    "resume_run": RunPayload,
    "close_run": StopRun,
}


def known_fields(kind: str, payload: dict[str, Any]) -> dict[str, Any]:
    """A newer control may add fields to a payload. A rig passes over those that it does not know."""
    known = PAYLOADS.get(kind, RunPayload).model_fields
    return {name: value for name, value in payload.items() if name in known}


def checked_payload(kind: str, payload: object) -> RunPayload:
    if kind not in PAYLOADS:
        raise Refusal(f"kind: must be one of {', '.join(PAYLOADS)}")
    return checked(PAYLOADS[kind], payload, prefix=f"bad {kind} payload: ")
