"""Past research as the supervisor hands it over."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from kb.protocol.answers import Correction
from kb.protocol.errors import Refusal, first_problem
from kb.protocol.items.wire import WireItem
from kb.protocol.names import KINDS, Name
from kb.protocol.tags import Guide

Aliases = dict[str, list[list[str]]]  # for each folder, the groups of names that mean one setting


class FeedPart(BaseModel):
    folders: list[Name]  # every folder that the run may read now
    items: list[Any]
    aliases: Aliases = {}
    guides: dict[str, Guide] = {}  # by folder, only those that have changed


class Corrections(BaseModel):
    folders: dict[str, list[str]]  # what each run may read now. A run that is left out keeps its folders
    corrections: list[Correction]


class ErasureReport(BaseModel):
    item: dict[str, str]  # its ledger, run, kind and ref
    branch: str
    commits: list[str]


_ITEMS = TypeAdapter(list[WireItem])


def split_by_known_kind(items: list[Any]) -> tuple[list[Any], Counter[str]]:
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


def well_formed(items: list[Any], *, folders: list[str]) -> list[WireItem]:
    try:
        checked = _ITEMS.validate_python(items)
    except ValidationError as error:
        raise Refusal(f"items.{first_problem(error)}") from None
    readable = set(folders)
    for number, item in enumerate(checked):
        if item["campaign"] not in readable:
            raise Refusal(f"items.{number}.campaign: is not one of the folders that the run may read")
    return checked
