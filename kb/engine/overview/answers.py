"""What the overviews answer. The OpenAPI description is made from these types."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kb.engine.tried.answers import Evidence, Tally
from kb.protocol.items.wire import SettingChange
from kb.protocol.tries import Strength

SuggestionKind = Literal["port", "extend", "retry", "confirm", "queued"]


class NamedTry(Evidence):
    """`GET /v1/kb/items/<id>` gives the rest of it."""

    id: int
    campaign: str
    run: str
    title: str
    outcome: str | None
    delta: float | None
    metric: dict[str, Any] | None
    changes: list[SettingChange]
    base: float | None
    here: bool
    kept_since: int
    doubted: list[int]
    at: str


class Stretch(TypedDict):
    """From a baseline to the last try that was kept before the run began to measure anew."""

    start: float
    end: float
    gain: float | None


class Best(TypedDict):
    """The last try that the run kept, of those that have a measurement."""

    id: int
    title: str
    number: Annotated[int, Field(description="Its place in the run, from 1. A baseline has a place too.")]
    metric: str
    value: float
    unit: str
    direction: str | None
    estimated: Annotated[bool, Field(description="The value was worked out from reported changes.")]
    gain: Annotated[float | None, Field(description="Since its last baseline, as a fraction.")]
    earlier: Annotated[list[Stretch], Field(description="The stretches before that baseline, oldest first.")]
    new: Annotated[bool, Field(description="Whether it came within the span.")]
    doubted: list[int]
    strength: Annotated[Strength, Field(description="Of the step that reached it.")]
    words: str


class NoiseSummary(TypedDict):
    sd: Annotated[float, Field(description="In the metric's unit. 0 for a deterministic metric.")]
    measurements: int
    source: str


class Win(Evidence):
    id: int
    title: str
    delta: float | None
    doubted: list[int]


class RunSummary(TypedDict):
    id: int
    campaign: str | None
    rig: str
    run: str
    status: str
    tries: Annotated[int, Field(description="Within the span.")]
    outcomes: dict[str, int]
    all_tries: int
    best: Best | None
    noise: NoiseSummary | None
    largest_win: Annotated[Win | None, Field(description="Within the span.")]
    active_at: str


class WinSummary(NamedTry):
    tally: Annotated[Tally, Field(description="Of its idea, in its campaign.")]


class SideSummary(TypedDict):
    """What one run found of an idea, with one of its tries."""

    campaign: str
    run: str
    won: int
    failed: int
    id: int
    title: str
    delta: float | None


class IdeaSummary(TypedDict):
    key: Annotated[str, Field(description="Tried takes it as `idea`.")]
    campaign: str
    title: str
    tally: Annotated[Tally, Field(description="Over all time.")]
    doubted: Annotated[int, Field(description="How many of the tallied tries rest on a retracted item.")]
    runs_won: int
    runs_lost: Annotated[int, Field(description="The runs in which it failed and never won.")]
    won_in: Annotated[list[SideSummary], Field(description="The newest few.")]
    lost_in: list[SideSummary]


class RepeatSummary(NamedTry):
    earlier: Annotated[NamedTry, Field(description="The same change in its campaign, which had failed.")]


class Summary(TypedDict):
    note: str
    since: str | None
    tries: int
    outcomes: dict[str, int]
    run_count: Annotated[int, Field(description="Of which `runs` holds the last to be active.")]
    runs: list[RunSummary]
    wins: list[WinSummary]
    suspects: Annotated[list[NamedTry], Field(description="Wins that the owner should look at.")]
    without_idea: Annotated[
        int, Field(description="Tries that no dead end or conflict can count until tagged.")
    ]
    dead_ends: list[IdeaSummary]
    conflicts: list[IdeaSummary]
    repeats: list[RepeatSummary]


class SettingTry(Evidence):
    id: int
    campaign: str
    run: str
    before: str | None
    after: str | None
    outcome: str | None
    delta: float | None
    doubted: list[int]


class KeptValue(TypedDict):
    campaign: str
    run: str
    value: str | None


class SettingSummary(TypedDict):
    name: str
    aliases: list[str]
    count: Annotated[int, Field(description="Of which `tries` holds the newest, oldest first.")]
    tries: list[SettingTry]
    unread: Annotated[list[int], Field(description="Tries that name it, but whose change could not be read.")]
    kept: Annotated[list[KeptValue], Field(description="Where each run of `tries` left it.")]


class SettingsAnswer(TypedDict):
    note: str
    settings: list[SettingSummary]
    more: bool


class Suggestion(TypedDict):
    kind: SuggestionKind
    title: str
    why: str
    tries: Annotated[list[int], Field(description="The ids of the evidence, the one to port first.")]
    port: Annotated[list[int], Field(description="The ids that `thermite port` takes to make it, in order.")]
    changes: list[SettingChange]


class NextAnswer(TypedDict):
    note: str
    next: Annotated[list[Suggestion], Field(description="The most worth trying comes first.")]
    plateau: Annotated[str | None, Field(description="Set when the run has long gone without a clear win.")]
    shortcut: Annotated[str | None, Field(description="How a run at its baseline can port the whole best.")]
    text: Annotated[str, Field(description="All of this in a few lines.")]


class BestAnswer(TypedDict):
    """With no measured run, `run` and `value` are null."""

    note: str
    run: str | None
    value: float | None
    metric: str | None
    baseline: float | None
    gain: float | None
    noise: NoiseSummary | None
    steps: Annotated[list[NamedTry], Field(description="The kept tries that lead from the baseline to it.")]
    settings: Annotated[list[SettingChange], Field(description="Each from its first value to its final one.")]
    text: str
    diff: NotRequired[Annotated[str, Field(description="One diff from the baseline, when it is asked for.")]]
