"""What the overviews answer. The OpenAPI description is made from these types."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from kb.engine.tried import Tally
from kb.protocol.items.wire import SettingChange


class NamedTry(TypedDict):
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
    new: Annotated[bool, Field(description="Whether it came within the span.")]
    doubted: list[int]
    words: str


class Win(TypedDict):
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
    largest_win: Annotated[Win | None, Field(description="Within the span.")]
    active_at: str


class WinSummary(NamedTry):
    tally: Annotated[Tally, Field(description="What Tried answers to its title.")]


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
    title: Annotated[str, Field(description="What to ask Tried.")]
    tally: Annotated[Tally, Field(description="What Tried answers, over all time.")]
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
    dead_ends: list[IdeaSummary]
    conflicts: list[IdeaSummary]
    repeats: list[RepeatSummary]


class SettingTry(TypedDict):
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
    kept: Annotated[list[KeptValue], Field(description="Where each run of `tries` left it.")]


class SettingsAnswer(TypedDict):
    note: str
    settings: list[SettingSummary]
    more: bool
