"""Starts a note from an item of the knowledge base."""

import json
import re
from datetime import date
from pathlib import Path
from typing import Any

from kb.protocol.errors import Conflict, Refusal
from kb.protocol.text import one_line, storable
from thermite.client import Client
from thermite.workspace.context import COMMON
from thermite.workspace.directory import knowledge_dir
from thermite.workspace.rules import check_name, check_tags, path_of

_ITEM = re.compile(r"(?:(?P<control>https?://\S+)/ui/items/)?(?P<id>[0-9]+)/?(?:[?#]\S*)?")


def adopt(*, instance: Path, client: Client, item: str, name: str, tags: list[str]) -> str:
    """`item` is an id, or the item's address on `client`'s control. Returns the new note's path."""
    name = name.removesuffix(".md") + ".md"
    if problems := [*check_name(name), *check_tags(tags)]:
        raise Refusal("; ".join(problems))
    if name == COMMON:
        raise Refusal(f"{path_of(name)} is handed to every session, so it is never adopted: choose a topic")
    directory = knowledge_dir(instance)

    control = re.sub(r"//[^/]*@", "//", client.url)  # a proxy's password must not end up in a note
    item_id = _item_id(item, control)
    found = storable(client.get(f"/v1/kb/items/{item_id}"))
    text = _note_text(found, address=f"{control}/ui/items/{item_id}", tags=tags)

    directory.mkdir(exist_ok=True)
    try:
        with (directory / name).open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Conflict(f"{path_of(name)} already exists: edit it, or choose another name") from None
    return path_of(name)


def _item_id(item: str, control: str) -> str:
    found = _ITEM.fullmatch(item.strip())
    if not found:
        raise Refusal(f"{item!r} is not an item: give its id, or its address such as {control}/ui/items/12")
    # The same id on another control is another item, and the token is for this control alone.
    if found["control"] and _comparable(found["control"]) != _comparable(control):
        raise Refusal(f"that address is not on {control}: set CONTROL_URL to its control, or give the id")
    return found["id"]


def _comparable(url: str) -> str:
    return url.lower().replace("//localhost", "//127.0.0.1")


def _note_text(item: dict[str, Any], *, address: str, tags: list[str]) -> str:
    origin = one_line(f"{item['kind']} {item['ref']}")
    facts = {
        "From": f"{origin}, in run {item['run']} of campaign {item['campaign']} on {item['rig']}",
        "By": item["by"],
        "At": item["at"],
        "Outcome": item["outcome"],
        "Result": item["result"],
        "URL": item["url"],
    }
    head = [
        f"summary: {_quoted(one_line(item['title']) or origin)}",
        # Quoted, so that tools with a strict YAML loader also read `no` and `007` as text.
        f"tags: [{', '.join(map(_quoted, tags))}]",
        f"sources: [{_quoted(address)}]",
        f"updated: {date.today()}",  # noqa: DTZ011 - the local day, which `validate` goes by
    ]
    parts = [
        "\n".join(["---", *head, "---"]),
        item["body"].strip(),
        "\n".join(f"- {label}: {one_line(value)}" for label, value in facts.items() if value),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
