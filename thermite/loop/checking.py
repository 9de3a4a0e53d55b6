"""What follows a commit: saves its diff, says that it is running, and tells the agent what is known."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from kb.protocol.errors import Refusal
from kb.protocol.screening import MARK
from thermite.loop import delivery, experiments, history, installing, watcher
from thermite.loop.asking import ask
from thermite.loop.state import Loop

SEND_SECONDS = 0.6  # the newest row should count in the answer. After this the watcher sends it
_MAX_LINES = 5


def main(pipe: int) -> None:
    """Writes the hook's lines to `pipe`, and ends the process."""
    threading.excepthook = lambda failure: None  # the watcher sends what a thread could not

    def say(line: str) -> None:
        safe = re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", line)  # other agents wrote some of it
        with contextlib.suppress(OSError):  # the commit has gone on
            os.write(pipe, f"thermite: {safe}\n".encode(errors="replace"))

    try:
        for line in after_commit(Loop.at(Path.cwd())):
            say(line)
    except Exception as error:  # a traceback would only distract the agent from its commit
        say(f"this commit was not checked: {error}")
    os._exit(0)  # a thread may still be waiting for control


def after_commit(loop: Loop) -> Iterator[str]:
    if not loop.is_attached:
        return
    questions = experiments.note_commit(loop)
    if installing.is_outdated(loop):
        installing.repair(loop)
    watcher.start(loop)
    if not questions:
        return
    if any(line.startswith("+") and MARK in line for line in questions[-1][1].splitlines()):
        yield "this commit holds a secret. It is kept out of the saved diff, but git has it"
    delivery.deliver_within(loop, SEND_SECONDS)
    if problem := delivery.sent_by(loop).problem:
        yield f"the log was not imported: {problem}"
    try:
        yield from _advice(loop, questions)[:_MAX_LINES]
    except Refusal as refusal:
        if refusal.extra.get("code") == "blocked":
            yield 'a sandbox blocks this hook\'s connection: run `thermite check "IDEA"` on its own'
        else:
            yield f"this commit was not checked, and rows wait on disk: {refusal}"


def _advice(loop: Loop, questions: list[tuple[str, str]]) -> list[str]:
    """About the whole experiment, unless its last commit alone is running or to be skipped."""
    experiment, answers = experiments.last(loop), []
    named = history.said_by(experiment.trailers if experiment else [])["ideas"][:8]
    for idea, diff in questions:
        answers.append(ask(loop, idea=idea, diff=diff, also=named))
        if answers[-1]["advice"]["action"] in ("wait", "skip"):
            return list(answers[-1]["hook"])
    return list(answers[0]["hook"])
