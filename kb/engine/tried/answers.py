"""What Tried answers. The OpenAPI description is made from these types."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kb.protocol.items.wire import WireItem

AdviceKind = Literal["running", "repeat", "failed", "mixed", "won", "unsure", "new"]
Relation = Literal["same", "maybe", "opposite", "queued"]


class Advice(TypedDict):
    kind: AdviceKind
    sentence: str


class Tally(TypedDict):
    sentence: str
    tries: int
    runs: int
    outcomes: dict[str, int]
    complete: Annotated[bool, Field(description="False when there were too many close tries to count.")]


class Found(WireItem):
    """A try: its experiment, or its attempt when it has none."""

    attempt: str | None
    delta: float | None
    metric: dict[str, Any] | None
    self_reported: bool
    reported_by: Literal["judge", "agent"] | None
    reason: str | None
    closeness: Annotated[float, Field(description="From 0 to 1.")]
    relation: Relation
    here: Annotated[bool, Field(description="Whether it is of the asker's own campaign.")]
    kept_since: Annotated[int, Field(description="How many changes its run kept after it.")]
    why: Annotated[str, Field(description="What made it match.")]


class Answer(TypedDict):
    note: str
    advice: Advice
    tally: Tally
    items: Annotated[list[Found], Field(description="Tries that surely are this idea. They are tallied.")]
    maybe: Annotated[list[Found], Field(description="Tries that may be, for the asker to judge.")]
    related: Annotated[list[Found], Field(description="Tries that went the other way, or were not run.")]
    check: NotRequired[Annotated[str, Field(description="The answer as a short text.")]]
