"""What control answers about items. The OpenAPI description is made from these types."""

from typing import Annotated, NamedTuple, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kb.protocol.items.wire import Retraction, WireItem
from kb.protocol.tags import Guide


class Marks(NamedTuple):
    """What the owner's corrections say of one item."""

    retracted: Retraction | None = None
    doubted: list[int] | None = None  # the ids of the retracted items that it depends on
    erased: list[str] | None = None  # the fingerprints of its redacted texts


class FoundItem(WireItem):
    """A ranked search adds where its text matches."""

    score: NotRequired[float | None]
    excerpt: NotRequired[str]
    marks: NotRequired[tuple[tuple[int, int], ...]]


class SearchAnswer(TypedDict):
    note: str
    items: list[FoundItem]
    more: bool
    facets: NotRequired[dict[str, dict[str, int]]]
    hint: NotRequired[str]
    notice: NotRequired[str]


class HistoryEntry(TypedDict):
    event: int
    kind: str
    at: str
    actor: str


class Erasure(TypedDict):
    """A rig has erased a redacted text. These commits of its results repository still hold it."""

    rig: str
    branch: str
    commits: list[str]


class ItemAnswer(WireItem):
    note: str
    diff: str | None
    history: list[HistoryEntry]
    erasures: NotRequired[list[Erasure]]  # only of a redacted item


class ItemPage(TypedDict):
    items: list[WireItem]
    next: int
    more: bool


class FeedPage(ItemPage):
    campaign: str
    folders: Annotated[list[str], Field(description="Every folder that the run may read now, its own first.")]
    aliases: NotRequired[dict[str, list[list[str]]]]  # by folder, the names that mean one setting
    guides: NotRequired[Annotated[dict[str, Guide], Field(description="By folder, those that have changed.")]]


class FolderCounts(TypedDict):
    campaign: str
    counts: dict[str, int]
    journal: int
    items: int
    runs: int
    updated_at: str | None
    read_by: list[str]
    reads: list[str]
    mode: str | None
    archived: NotRequired[bool]


class Folders(TypedDict):
    folders: list[FolderCounts]


class Correction(TypedDict):
    """How a corrected item stands now, for a rig that wrote it, holds a copy or was briefed with it."""

    seq: int
    campaign: str
    rig: str
    ledger: str
    run: str
    kind: str
    ref: str
    retracted: Retraction | None
    doubted: list[int]
    erased: Annotated[list[str], Field(description="Fingerprints of its redacted texts.")]
    briefed: Annotated[list[str], Field(description="The rig's runs that were handed it.")]
    item: Annotated[WireItem | None, Field(description="Null when the rig may not read it.")]


class CorrectionsPage(TypedDict):
    folders: Annotated[dict[str, list[str]], Field(description="What each of the rig's runs may read now.")]
    corrections: list[Correction]
    next: int
    more: bool


class Said(TypedDict):
    said: str  # what was done, in a sentence
