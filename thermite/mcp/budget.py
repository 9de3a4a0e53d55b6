"""Keeps an answer within what a model's client shows. Whatever is cut says how to read on."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from kb.protocol.text import cut

# About 10,000 tokens. Counted in bytes, because a token is about three of them in JSON and in Chinese alike.
MAX_ANSWER_BYTES = 28_000
ROOM_FOR_DIRECTIONS = 500
EXCERPT = 600

Entry = TypeVar("Entry")


def as_text(answer: Any) -> str:
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":"))


def size(answer: Any) -> int:
    return len(as_text(answer).encode())


def room_beside(answer: dict[str, Any]) -> int:
    return MAX_ANSWER_BYTES - ROOM_FOR_DIRECTIONS - size(answer)


def first_that_fit(entries: Sequence[Entry], room: int) -> list[Entry]:
    """At least one, so that reading on always gets somewhere."""
    fitting: list[Entry] = []
    for entry in entries:
        room -= size(entry) + 1
        if room < 0 and fitting:
            break
        fitting.append(entry)
    return fitting


def start_that_fits(text: str, room: int) -> str:
    while size(text) > room and len(text) > 1:
        text = text[: max(1, len(text) * max(room, 0) // size(text) - 1)]
    return text


def shortened(value: Any, limit: int = EXCERPT) -> Any:
    """`value` with every text in it cut to `limit`, and every list to 50 entries."""
    if isinstance(value, dict):
        return {name: shortened(inner, limit) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [shortened(inner, limit) for inner in value[:50]]
    return cut(value, limit) if isinstance(value, str) else value


def excerpted(item: Mapping[str, Any]) -> dict[str, Any]:
    short = shortened({name: value for name, value in item.items() if name != "idea"})
    if short["body"] != item["body"]:
        short["read_on"] = f"kb_read with id {item['id']} gives the whole text."
    return short


def within_budget(answer: Mapping[str, Any]) -> dict[str, Any]:
    """The last resort, for a tool that did not page its answer: shorter texts, and then shorter lists."""
    fitted = dict(answer)
    if size(fitted) <= MAX_ANSWER_BYTES:
        return fitted
    fitted = shortened(fitted) | {"cut": "This answer was too long, and is cut: ask for less at a time."}
    lists = [value for value in fitted.values() if isinstance(value, list)]
    while size(fitted) > MAX_ANSWER_BYTES and any(lists):
        max(lists, key=size).pop()
    return fitted


def page(
    answer: dict[str, Any], field: str, entries: Sequence[Any], *, offset: int, more: bool = False
) -> dict[str, Any]:
    """`answer` with as many of `entries`, which start at `offset`, as fit under `field`."""
    fitting = first_that_fit(entries, room_beside({**answer, field: []}))
    answer = {**answer, field: fitting, "more": more or len(fitting) < len(entries)}
    if answer["more"]:
        answer["next_offset"] = offset + len(fitting)
        answer["read_on"] = f"There is more: call again with offset {answer['next_offset']}."
    return answer
