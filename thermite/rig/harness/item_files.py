"""An item's file: its name and its text."""

import hashlib
import json
import re
from collections.abc import Mapping
from json.encoder import encode_basestring
from typing import Any

from kb.protocol.names import KIND_FOLDERS

_ORDINARY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,250}")
_AWKWARD = re.compile(r"[^\w.-]+")
_STEM_BYTES = 200  # leaves room for the digest within the 255 that a name may have
_FRONT = ("campaign", "rig", "run", "kind", "ref", "sub", "by", "at", "updated_at", "url")
_CORRECTED = ("retracted", "doubted")


def file_of(item: Mapping[str, Any], *, namesake: str | None = None) -> str:
    """`<campaign>/<kind's folder>/<name>`. Pass the item's identity when another item has its usual name.

    A name that had to be changed ends in `~` and a digest. No ordinary name holds a `~`.
    """
    stem = f"{item['rig']}--{item['run']}--{item['ref']}"
    if namesake or not _ORDINARY.fullmatch(stem):
        readable = _AWKWARD.sub("_", stem).lstrip(".-").encode()[:_STEM_BYTES].decode(errors="ignore")
        source = namesake or json.dumps([item["rig"], item["run"], item["ref"]])
        stem = f"{readable}~{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    return f"{item['campaign']}/{KIND_FOLDERS[item['kind']]}/{stem}.md"


def content_of(item: Mapping[str, Any]) -> bytes:
    front = "".join(
        [
            f"{field}: {'null' if value is None else encode_basestring(value)}\n"
            for field in _FRONT
            if (value := item.get(field)) is not None or field != "sub"
        ]
    )
    for field in _CORRECTED:
        if item.get(field):
            front += f"{field}: {json.dumps(item[field], ensure_ascii=False)}\n"
    return f"---\n{front}---\n\n# {item['title']}\n\n{item['body']}\n".encode()
