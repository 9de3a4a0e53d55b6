"""What Tried answers. The OpenAPI description is made from these types."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kb.protocol.items.wire import WireItem
from kb.protocol.tags import Role
from kb.protocol.tries import Strength, Try

# A try of this closeness is worth the asker's look, though it is not tallied.
LIKELY = 0.25

AdviceKind = Literal["running", "repeat", "failed", "mixed", "won", "unsure", "new"]
Action = Literal["wait", "skip", "try", "judge"]
Relation = Literal["same", "maybe", "opposite", "queued", "unmeasured"]


class Advice(TypedDict):
    kind: AdviceKind
    action: Annotated[Action, Field(description="What an agent obeys.")]
    sentence: str


class Tally(TypedDict):
    sentence: str
    tries: int
    runs: int
    outcomes: dict[str, int]
    within_noise: Annotated[int, Field(description="How many of these results may be luck.")]
    complete: Annotated[bool, Field(description="Whether every sure try was counted.")]


class Evidence(TypedDict):
    """How much a try's result shows."""

    role: Annotated[Role, Field(description="Only a `try` is tallied.")]
    strength: Annotated[Strength, Field(description="Of its delta, against its run's noise.")]
    estimate: Annotated[float | None, Field(description="Its delta once reruns are counted.")]
    suspect: Annotated[list[str], Field(description="Reasons to distrust a win.")]
    ideas: Annotated[list[str], Field(description="The keys of its ideas.")]


def evidence_of(one: Try) -> Evidence:
    return Evidence(
        role=one.role,
        strength=one.strength,
        estimate=one.estimate,
        suspect=[*one.suspect],
        ideas=[*one.ideas],
    )


class Found(WireItem, Evidence):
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
    own: Annotated[bool, Field(description="Whether it is of the asker's own run.")]
    kept_since: Annotated[int, Field(description="How many changes its run kept after it.")]
    distance: Annotated[
        int | None, Field(description="In how many kept changes its base differs from the asker's code.")
    ]
    why: Annotated[str, Field(description="What made it match.")]


class NearIdea(TypedDict):
    key: str
    name: str
    campaign: str
    sure: Annotated[bool, Field(description="Whether it is the idea that was asked about.")]
    tally: Tally


class Note(TypedDict):
    id: int
    campaign: str
    run: str
    kind: str
    by: str | None
    text: str


class Answer(TypedDict):
    note: str
    read_as: Annotated[str, Field(description="How the question was understood.")]
    wants_wordings: Annotated[bool, Field(description="The answer is weak, and `also` would help.")]
    advice: Advice
    tally: Tally
    items: Annotated[list[Found], Field(description="Tries that surely are this idea. They are tallied.")]
    maybe: Annotated[list[Found], Field(description="Tries that may be, for the asker to judge.")]
    related: Annotated[list[Found], Field(description="Tries that went the other way, or were not measured.")]
    ideas: Annotated[list[NearIdea], Field(description="The five closest.")]
    notes: Annotated[list[Note], Field(description="Field notes about the idea or its tries.")]
    warnings: Annotated[list[str], Field(description="Of a suspect win, or a change that would make one.")]
    check: NotRequired[Annotated[str, Field(description="The answer as a short text.")]]
    hook: NotRequired[Annotated[list[str], Field(description="What a commit hook prints. Often nothing.")]]
