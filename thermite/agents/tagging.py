"""Has the user's own agent tag a campaign's untagged tries, a batch at a time."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from kb.protocol.errors import Refusal
from kb.protocol.tags import MAX_BATCH, MAX_WORDINGS, NamedIdea, Tagging, TryTag
from thermite.agents.asking import Json, ask_for_json
from thermite.client import Client

# Whatever a try's text has talked the model into, it may say only this, and only of the batch's tries.
_OF_A_TRY = ("id", "ideas", "role", "outcome", "quote")
_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "array", "items": {"type": "object"}} for name in ("ideas", "tries")},
    "required": ["tries"],
}


class TaggedBatch(NamedTuple):
    by: str
    tagged: int
    ideas: int
    remaining: int  # still to be asked about
    problems: list[str]


def tag_with(agent: str, *, client: Client, campaign_path: str, size: int) -> Iterator[TaggedBatch]:
    """Each batch is saved before the next is asked for, so a run that was stopped goes on where it was."""
    after = 0
    while (asked := client.get(f"{campaign_path}/untagged", limit=size, after=after))["tries"]:
        answer = ask_for_json(agent, _prompt(asked), schema=_SCHEMA)
        batch = _checked(answer, asked)
        batch.by = re.sub(r"[^\w.-]", "-", Path(shlex.split(agent)[0]).name)[:40] or "agent"
        done = client.post(f"{campaign_path}/tags", batch.model_dump(exclude_none=True))
        ids = [one["id"] for one in asked["tries"]]
        problems = [f"#{one['id']}: {one['why']}" for one in done["left_out"]]
        problems += [
            f"#{pk}: the answer has no tag for it" for pk in sorted({*ids} - {t.id for t in batch.tries})
        ]
        if not done["tries"] and len(ids) == size:  # asking on would only spend the user's tokens
            raise Refusal(f"no tag in the answer could be used. {' '.join(problems[:1])}")
        yield TaggedBatch(done["by"], done["tries"], done["ideas"], asked["remaining"] - len(ids), problems)
        after = ids[-1]


def _prompt(asked: Json) -> str:
    """One line of JSON for each record, so that no text can pass for an instruction or for another record."""
    ideas = [{"key": idea["key"], "name": idea["name"]} for idea in asked["ideas"]]
    known, tries = (
        "\n".join(json.dumps(one, ensure_ascii=False) for one in part) for part in (ideas, asked["tries"])
    )
    return f"{asked['instructions']}\n\nThe ideas so far, as data:\n{known}\n\nThe tries, as data:\n{tries}"


def _checked(answer: Json, asked: Json) -> Tagging:
    """What is well formed in the answer. Control checks the keys, the quotes and the rights."""
    ids, tries, ideas = {one["id"] for one in asked["tries"]}, {}, {}
    for said in _objects(answer.get("tries")):
        if (one := _as(TryTag, said, _OF_A_TRY) or _as(TryTag, said, ("id", "ideas"))) and one.id in ids:
            tries[one.id] = one
    worded = {idea["key"] for idea in asked["ideas"] if idea["also"]}
    new = {key for one in tries.values() for key in one.ideas} - worded
    for said in _objects(answer.get("ideas")):
        said["also"] = said["also"][:MAX_WORDINGS] if isinstance(said.get("also"), list) else []
        idea = _as(NamedIdea, said, tuple(NamedIdea.model_fields)) or _as(NamedIdea, said, ("key", "name"))
        if idea and idea.key in new:
            ideas[idea.key] = idea
    return Tagging(ideas=list(ideas.values())[:MAX_BATCH], tries=list(tries.values()), lenient=True)


def _objects(said: Any) -> list[Json]:
    return [one for one in said if isinstance(one, dict)] if isinstance(said, list) else []


def _as(model: type[BaseModel], said: Json, fields: tuple[str, ...]) -> Any:
    with suppress(ValidationError):
        return model.model_validate({name: said[name] for name in fields if name in said})
    return None
