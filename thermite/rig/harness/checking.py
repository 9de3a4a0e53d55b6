"""The tools that compare an idea with earlier tries. None holds a lock while it compares."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from kb.changes.moves import MAX_CHARACTERS, read_description
from kb.changes.setting import SettingChange
from kb.engine.tried import check_text
from kb.protocol.errors import Refusal
from thermite.rig.harness import inputs, searching, trials
from thermite.rig.harness.answers import AddedTry, Checked
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.runs import Writer
from thermite.rig.harness.tool_use import Caller
from thermite.rig.harness.tried import tried as tried_on_rig
from thermite.rig.log import log

NewTry = inputs.NewProposal | inputs.Attempt
_ESSENTIALS = ("campaign", "run", "ref", "title", "outcome", "delta")


def tried(asked: inputs.TriedQuestion, caller: Caller) -> Mapping[str, Any]:
    return _ask(caller, asked, limit=asked.limit)


def check(asked: inputs.Question, caller: Caller) -> Checked:
    answer = _ask(caller, asked)
    return {
        "text": check_text(answer),
        "advice": answer["advice"]["kind"],
        "action": answer["advice"]["action"],
    }


def _ask(
    caller: Caller, asked: inputs.Question, *, limit: int = searching.CLOSE_TRIES, recorded: str | None = None
) -> Mapping[str, Any]:
    harness, writer, _ = caller
    diff = asked.diff
    if not (asked.idea or diff or asked.changes or (diff := _edits_so_far(harness.ledger, writer))):
        raise Refusal(
            "idea: is required, unless there are changes or a diff, or the trial has edited its code"
        )
    return tried_on_rig(
        harness,
        writer.run,
        q=asked.idea or "",
        also=asked.also,
        diff=diff,
        changes=[cast(SettingChange, change.model_dump()) for change in asked.changes or []],
        lane=writer.name,
        own_refs=[recorded, trials.experiment_of(harness.ledger, writer.run, writer.trial)],
        limit=limit,
    )


def _edits_so_far(ledger: Ledger, writer: Writer) -> str | None:
    with suppress(OSError):  # a broken repository must not cost the lane its attempt
        if checkout := trials.checkout_of(ledger, writer):
            return checkout.diff()
    return None


def prepared(ledger: Ledger, writer: Writer, given: NewTry) -> NewTry:
    """With the trial's diff. The description is read now, so the ledger finds it cached under its lock."""
    if isinstance(given, inputs.Attempt):
        read_description(given.hypothesis[:MAX_CHARACTERS])
        return given.model_copy(update={"diff": given.diff or _edits_so_far(ledger, writer)})
    read_description("\n".join(filter(None, [given.title, given.details]))[:MAX_CHARACTERS])
    return given


def with_check(caller: Caller, recorded: NewTry, answer: Json) -> AddedTry:
    """The answer to a new experiment or attempt, with what earlier tries say of it."""
    if isinstance(recorded, inputs.Attempt):
        asked = inputs.Question(idea=recorded.hypothesis, diff=recorded.diff, changes=recorded.changes)
    else:
        asked = inputs.Question(idea=recorded.title, changes=recorded.changes)
    try:
        found = _ask(caller, asked, recorded=answer["id"])
        answer |= {"check": check_text(found), "tried": found}
    except Exception as error:  # it is recorded, so its writer must hear its id whatever else fails
        log("earlier tries not found", level=logging.ERROR, run=caller.writer.run, error=repr(error))
    return cast(AddedTry, answer)


def briefly(answer: AddedTry, _given: object) -> AddedTry:
    """`check` says all that a model needs, so `tried` keeps only what names each try."""
    if "tried" not in answer:
        return answer
    lists = {
        part: [{name: found[name] for name in _ESSENTIALS} for found in answer["tried"].get(part, [])]
        for part in ("items", "maybe", "related")
    }
    return {**answer, "tried": {**answer["tried"], **lists}}
