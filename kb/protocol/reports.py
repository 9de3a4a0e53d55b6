"""The signed report in which a rig sends its events."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from kb.protocol.signing import Signer
from kb.protocol.times import Time, now_stamp

SIGNED_FIELDS = ("rig", "ledger_id", "cursor", "next", "events", "summary", "generated_at", "latest_event")

Position = Annotated[int, Field(ge=0, le=2**53)]


class Report(BaseModel):
    """The frame of a report. Each event is checked later and alone, so that a bad one blocks no other."""

    model_config = ConfigDict(strict=True)

    rig: str
    ledger_id: str = Field(min_length=1, max_length=200)
    cursor: Position
    next: Position
    events: list[Annotated[Any, SkipValidation]]
    summary: Any = None
    generated_at: Time
    latest_event: Position | None = None
    rig_pubkey: str = Field(max_length=1000)
    signature: str = Field(max_length=200)


def signed_part(report: dict[str, Any]) -> dict[str, Any]:
    return {field: report[field] for field in SIGNED_FIELDS if field in report}


def signed_report(
    *,
    signer: Signer,
    rig: str,
    ledger_id: str,
    cursor: int,
    events: Sequence[dict[str, Any]],
    latest_event: int | None = None,
) -> dict[str, Any]:
    """The report of `events`, which follow `cursor` in the ledger."""
    through = cursor + len(events)
    report = {
        "rig": rig,
        "ledger_id": ledger_id,
        "cursor": cursor,
        "next": through,
        "events": list(events),
        "summary": {},
        "generated_at": now_stamp(),
        "latest_event": through if latest_event is None else latest_event,
    }
    return {**report, "rig_pubkey": signer.public_pem, "signature": signer.sign(report)}
