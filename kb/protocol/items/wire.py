"""An item as it travels: over REST and MCP, in the feed, and in a rig's copy."""

from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from kb.changes.setting import SettingChange
from kb.protocol.names import Kind
from kb.protocol.tags import Tag

Word = Annotated[str, Field(min_length=1, max_length=1000)]
Stamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", max_length=40)]

# The kinds of item whose facts `from_facts` reads.
KINDS_WITH_FACTS = ("run", "experiment", "attempt", "note")
# The facts of an attempt that travel within `idea`, each with its name there.
_FOR_TRIED = {"ideas": "named"} | {name: name for name in ("against", "commit", "same_code", "ported_from")}


class Retraction(TypedDict):
    why: str
    by: str
    at: str


class Running(TypedDict):
    """An experiment that a loop or a lane is trying now. It has lapsed once `until` has passed."""

    title: str
    until: str
    by: NotRequired[str]
    experiment: NotRequired[str]
    commit: NotRequired[str]
    changes: NotRequired[list[SettingChange]]
    digest: NotRequired[str]


# A dict and not a model, since a first sync checks them by the hundred thousand.
@with_config(ConfigDict(strict=True))
class WireItem(TypedDict):
    """One record of one run. An older control leaves out the optional fields."""

    id: int
    seq: Annotated[int, Field(ge=0, lt=2**63, description="Moves on with every new or changed item.")]
    campaign: Word
    rig: Word
    ledger: NotRequired[str | None]
    run: Word
    kind: Kind
    ref: Word
    title: str
    body: str
    by: str | None
    url: NotRequired[str | None]
    sub: NotRequired[str | None]
    at: Stamp
    updated_at: Stamp
    outcome: NotRequired[str | None]
    result: NotRequired[str | None]
    link: NotRequired[Annotated[str | None, Field(description="The attempt or experiment it belongs to.")]]
    verdict: NotRequired[dict[str, Any] | None]
    changes: NotRequired[list[SettingChange] | None]
    base: NotRequired[Annotated[float | None, Field(description="What its delta was taken against.")]]
    idea: NotRequired[Annotated[dict[str, Any], Field(description="What Tried compares. It may change.")]]
    dropped: NotRequired[Annotated[str, Field(description="Why an experiment was dropped.")]]
    opening: NotRequired[Annotated[str, Field(description="The start of a long field note.")]]
    wordings: NotRequired[Annotated[list[str], Field(description="Only in the feed. It may change.")]]
    running: NotRequired[list[Running]]
    retracted: NotRequired[Retraction | None]
    doubted: NotRequired[Annotated[list[int], Field(description="The retracted items that it rests on.")]]
    tag: NotRequired[Tag | None]


def from_facts(facts: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a wire item that are kept among an item's facts."""
    fields = {name: facts.get(name) for name in ("verdict", "changes", "base")}
    fields |= {name: facts[name] for name in ("idea", "running", "dropped", "opening") if name in facts}
    if stated := {name: facts[fact] for fact, name in _FOR_TRIED.items() if fact in facts}:
        fields["idea"] = facts.get("idea", {}) | stated
    return fields


def as_told(item: WireItem) -> WireItem:
    """The item for a rig. Its text says if it is doubted, since agents read that text as a file."""
    if not (doubted := item.get("doubted")):
        return item
    lead = f"Doubted: it rests on what the owner has retracted (item {', '.join(map(str, doubted))})."
    return {**item, "body": f"{lead}\n{item['body']}"}
