"""How the rig's tools are made, and the steps that every record goes through."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kb.protocol.errors import Refusal
from kb.protocol.screening import MARK
from kb.protocol.wire import checked
from thermite.mcp.tool import Answer, Handler, Tool
from thermite.rig.harness import answers, inputs, running, shifts
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.runs import Writer

Write = Callable[[Ledger, Writer, Any], Answer]


class Caller(NamedTuple):
    harness: Harness
    writer: Writer
    key: str | None = None  # the same when a request is sent again


class Reply(dict[str, Any]):
    """A tool's answer. `text` is how the command lines print it."""

    def __init__(self, answer: Answer, text: str) -> None:
        super().__init__(answer)
        self.text = text


@dataclass(frozen=True, kw_only=True)
class RigTool(Tool):
    """`roles` are those who may `thermite rig record` it. A token's tools are decided by `tools_of`."""

    text: Callable[[Any], str]
    # Shortens an answer for a model's client, given the arguments.
    for_model: Callable[[Any, Mapping[str, Any]], Answer] = lambda answer, _: answer


def reading(name: str, takes: type[inputs.Input], call: Handler, description: str, **more: Any) -> RigTool:
    return RigTool(name, description, takes, (), True, call, **more)


def writing(
    name: str,
    takes: type[inputs.Input],
    write: Write,
    description: str = "",
    *,
    roles: tuple[str, ...] = ("planner", "research", "owner"),
    text: Callable[[Any], str] = answers.added_text,
    before: Callable[[Ledger, Writer, Any], Any] = lambda _ledger, _writer, asked: asked,
    after: Callable[[Caller, Any, Json], Answer] = lambda _caller, _asked, answer: answer,
    **more: Any,
) -> RigTool:
    """Only `write` runs under the ledger's lock. Slow work belongs `before` it or `after` it."""

    def call(asked: inputs.Input, caller: Caller) -> Answer:
        ledger, writer = caller.harness.ledger, caller.writer
        sent = asked.model_dump(exclude_unset=True)
        storing, secrets = ledger.screened(sent)
        prepared = before(ledger, writer, asked if storing == sent else checked(takes, storing))
        answer = _commit(caller, write, prepared)
        if secrets:
            warn(answer, f"replaced with {MARK} before it was stored: {', '.join(dict.fromkeys(secrets))}")
        return after(caller, prepared, answer)

    return RigTool(name, description, takes, roles, False, call, text=text, **more)


def _commit(caller: Caller, write: Write, asked: object) -> Json:
    harness, writer, key = caller

    def change() -> Json:
        # Checked again under the ledger's lock, or a record could land after its trial's end.
        if writer.trial and shifts.open_trial(harness.ledger, writer.run, writer.name) != writer.trial:
            raise Refusal("unauthorized", status=401)
        answer = write(harness.ledger, writer, asked)
        running.announce(harness.ledger, writer.run)
        return dict(answer)

    return harness.write(writer.run, change, key=key and f"{writer.run} {writer.name} {key}")


def warn(answer: Json, warning: str) -> None:
    answer["warning"] = "; ".join(filter(None, [answer.get("warning"), warning]))
