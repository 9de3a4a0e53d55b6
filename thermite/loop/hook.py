"""Runs after each commit: saves its diff, says that it is running, and tells the agent what is known."""

import os
import re
import sys
import threading
import time
from pathlib import Path

from kb.protocol.screening import MARK
from thermite.loop import experiments, watcher
from thermite.loop.asking import ask
from thermite.loop.connection import Answer
from thermite.loop.delivery import deliver_within, progress_of
from thermite.loop.state import Loop

# Seconds from the hook's start, after which the commit goes on without control. The watcher sends the rest.
SENT_BY, ANSWERED_BY = 0.7, 1.4
LEAST_WAIT = 0.4  # when git itself was slow
_WARNINGS = ("running", "repeat")
_EVIDENCE = ("failed", "mixed", "won")
_MAX_LINES = 5


def main() -> None:
    threading.excepthook = lambda failure: None  # the watcher sends what a thread could not
    try:
        lines = after_commit(Loop.at(Path.cwd()))
    except Exception as error:  # a traceback would only distract the agent from its commit
        lines = [f"this commit was not checked: {error}"]
    for line in lines:
        safe = re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", line)  # other agents wrote some of it
        sys.stderr.buffer.write(f"thermite: {safe}\n".encode(errors="replace"))
    sys.stderr.flush()
    os._exit(0)  # a thread may still be waiting for control


def after_commit(loop: Loop) -> list[str]:
    """The lines to print."""
    began = time.monotonic()
    if not loop.is_attached:
        return []
    questions = experiments.note_commit(loop)
    lines: list[str] = []

    def check() -> None:
        try:
            lines.extend(_advice(loop, questions))
        except Exception as error:
            lines.append(f"this commit was not checked, and rows wait on disk: {error}")

    if questions:
        deliver_within(loop, max(began + SENT_BY - time.monotonic(), 0))
        asker = threading.Thread(target=check, daemon=True)
        asker.start()
        asker.join(max(began + ANSWERED_BY - time.monotonic(), LEAST_WAIT))
        if asker.is_alive():
            lines.append("this commit was not checked: control did not answer in time")
        if any(line.startswith("+") and MARK in line for line in questions[-1][1].splitlines()):
            lines.append("this commit holds a secret. It is kept out of the saved diff, but git has it")
        if problem := progress_of(loop).problem:
            lines.append(f"the log was not imported: {problem}")
    watcher.start(loop)
    return lines


def _advice(loop: Loop, questions: list[tuple[str, str]]) -> list[str]:
    answers = []
    for idea, diff in questions:
        answers.append(ask(loop, idea=idea, diff=diff))
        if answers[-1]["advice"]["kind"] in _WARNINGS:
            return _lines(answers[-1])
    return _lines(answers[0]) if answers[0]["advice"]["kind"] in _EVIDENCE else []


def _lines(answer: Answer) -> list[str]:
    """The advice alone, when the tally and the tries would only say it again."""
    told = {"running": 0, "repeat": 1}.get(answer["advice"]["kind"], -1)
    return answer["check"].splitlines()[: 1 if answer["tally"]["tries"] <= told else _MAX_LINES]
