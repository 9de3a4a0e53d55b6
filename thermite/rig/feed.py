"""Past research as the supervisor hands it over."""

from collections import Counter
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from kb.protocol.errors import Refusal, first_problem
from kb.protocol.names import KINDS, Kind, Name

Word = Annotated[str, Field(min_length=1, max_length=1000)]
Stamp = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", max_length=40)]


@with_config(ConfigDict(strict=True))
class PastItem(TypedDict):
    """A dict and not a model, since a first sync checks them by the hundred thousand."""

    id: int
    seq: Annotated[int, Field(ge=0, lt=2**63)]
    campaign: Word
    rig: Word
    run: Word
    kind: Kind
    ref: Word
    title: str
    body: str
    by: str | None
    at: Stamp
    updated_at: Stamp
    url: NotRequired[str | None]
    sub: NotRequired[str | None]
    outcome: NotRequired[str | None]
    result: NotRequired[str | None]
    ledger: NotRequired[str | None]
    link: NotRequired[str | None]
    verdict: NotRequired[dict[str, Any] | None]


class Part(BaseModel):
    folders: list[Name]  # every folder that the run may read now
    items: list[Any]


_ITEMS = TypeAdapter(list[PastItem])


def sort_out(items: list[Any]) -> tuple[list[Any], Counter[str]]:
    """The items to keep, and how many there were of each kind that only a newer release knows."""
    kept = []
    unknown: Counter[str] = Counter()
    for item in items:
        kind = item.get("kind") if isinstance(item, dict) else None
        if isinstance(kind, str) and kind and kind not in KINDS:
            unknown[kind] += 1
        else:
            kept.append(item)
    return kept, unknown


def well_formed(items: list[Any], *, folders: list[str]) -> list[PastItem]:
    try:
        checked = _ITEMS.validate_python(items)
    except ValidationError as error:
        raise Refusal(f"items.{first_problem(error)}") from None
    readable = set(folders)
    for number, item in enumerate(checked):
        if item["campaign"] not in readable:
            raise Refusal(f"items.{number}.campaign: is not one of the folders that the run may read")
    return checked
