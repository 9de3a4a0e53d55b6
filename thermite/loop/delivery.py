"""Sends control whatever it lacks: rows, their diffs, and what is running. Sending twice changes nothing."""

import contextlib
import hashlib
import json
import platform
import threading
from pathlib import Path
from typing import Any, NamedTuple

from kb.protocol.errors import Refusal
from thermite.loop import connection, experiments, git, history, log, state
from thermite.loop.connection import Answer
from thermite.loop.state import Loop, Settings

ROWS_PER_REQUEST = 2500


class Progress(NamedTuple):
    """What control has."""

    run: str | None = None
    rows: int = 0
    # A run that a running experiment began. It takes the first rows, whatever their log is called.
    empty_run: str | None = None
    size: int = 0  # of the log that was sent
    checksum: str = ""
    joined: int = 0  # bytes of the log for whose rows diffs have been looked up and sent
    branch: str | None = None
    running: list[dict[str, Any]] = []
    running_in: str = ""  # the path of the log, by which control knows the run
    next_diff: dict[str, str] = {}  # of an uncommitted change, by its row
    ideas: str = ""  # the checksum of the lists of ideas
    warnings: list[str] = []
    problem: str | None = None

    def is_start_of(self, content: bytes) -> bool:
        return not self.size or _checksum(content[: self.size]) == self.checksum

    def holds(self, content: bytes) -> bool:
        return len(content) == self.size and self.is_start_of(content)


def progress_of(loop: Loop) -> Progress:
    return Progress(**state.read(loop.folder / "progress.json"))


def deliver(loop: Loop, *, settle: float = 0) -> Progress:
    """Raises a refusal that may pass, such as control being away. Any other is the progress's `problem`."""
    with loop.locked("sending"):
        with loop.locked("state"):
            content = log.refresh(loop, settle=settle)
            experiment, waiting = experiments.running(loop, content), log.waiting(loop)
        running = [experiment.as_running(with_diff=loop.settings.diffs)] if experiment else []
        if progress_of(loop).running_in != str(log.path_of(loop)):  # as when it appears under another name
            withdraw(loop, loop.settings)
        for path in waiting:
            progress = _send(loop, path.read_bytes(), [])
            diff = state.read_bytes(path.with_suffix(".diff")).decode()
            is_counted = diff and progress.rows and not progress.problem
            _note(loop, progress._replace(next_diff={f"a-{progress.rows + 1}": diff} if is_counted else {}))
            path.unlink()
            path.with_suffix(".diff").unlink(missing_ok=True)
        _send(loop, content, running)
        return _send_ideas(loop)


def deliver_within(loop: Loop, seconds: float) -> bool:
    """Whether control had everything in that time. If not, the watcher goes on trying."""
    done = threading.Event()

    def send() -> None:
        with contextlib.suppress(Refusal, OSError):
            if not deliver(loop).problem:
                done.set()

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(seconds)
    return done.is_set()


def withdraw(loop: Loop, settings: Settings) -> None:
    """Ends what control was told is running, since no row will. The caller holds the lock `sending`."""
    progress = progress_of(loop)
    if progress.running and progress.running_in:
        path = Path(progress.running_in)
        fields = import_fields(settings, path) | {"running": "[]"}
        with contextlib.suppress(Refusal):  # it lapses anyway
            connection.upload(settings, "/v1/imports", fields, {"file": (path.name, b"")})
        _note(loop, progress._replace(running=[]))


def start_over(loop: Loop, *, same_writer: bool) -> None:
    """Has everything offered again. Only the token that began a run may go on with it."""
    _note(loop, Progress(empty_run=progress_of(loop).empty_run if same_writer else None))


def import_fields(settings: Settings, path: Path) -> dict[str, Any]:
    fields = {"campaign": settings.campaign, "metric": settings.metric, "direction": settings.direction}
    return fields | {"origin": f"{platform.node()}:{path.resolve().as_uri()}", "follow": "true"}


def _send(loop: Loop, content: bytes, running: list[dict[str, Any]]) -> Progress:
    progress = progress_of(loop)._replace(running_in=str(log.path_of(loop)))
    if progress.holds(content) and not progress.problem:  # a refusal's cause may have been mended on control
        return progress if running == progress.running else _send_running(loop, progress, running)
    if not progress.is_start_of(content):
        progress = progress._replace(joined=0, next_diff={})
    progress = progress._replace(branch=git.branch(loop.root))
    sent = progress._replace(size=len(content), checksum=_checksum(content), running=running, problem=None)
    try:
        for diffs in history.in_batches(_diffs(loop, content, progress.joined) | progress.next_diff):
            answer = _import(loop, content, diffs, sent)
    except Refusal as refusal:
        if connection.may_pass(refusal):
            raise
        return _note(loop, sent._replace(problem=refusal.message, empty_run=None))
    joined = len(content) if answer["rows"] else 0  # none are read until the log shows which way is better
    told = {name: answer[name] for name in ("run", "rows", "warnings")}
    return _note(loop, _with_empty_run(sent._replace(joined=joined, **told)))


def _send_running(loop: Loop, progress: Progress, running: list[dict[str, Any]]) -> Progress:
    """Sends only what is running, so that a commit takes no longer as the log grows."""
    progress = progress._replace(running=running, branch=git.branch(loop.root))
    try:
        progress = _with_empty_run(progress._replace(run=_import(loop, b"", {}, progress)["run"]))
    except Refusal as refusal:
        if connection.may_pass(refusal):
            raise
        progress = progress._replace(problem=refusal.message, empty_run=None)
    return _note(loop, progress)


def _with_empty_run(progress: Progress) -> Progress:
    is_begun = progress.running or progress.empty_run
    return progress._replace(empty_run=progress.run if is_begun and not progress.rows else None)


def _send_ideas(loop: Loop) -> Progress:
    progress, lists = progress_of(loop), {path: state.read_bytes(path) for path in log.lists_of_ideas(loop)}
    checksum = _checksum(b"".join(lists.values())) if lists else ""
    if checksum == progress.ideas:
        return progress
    for path, content in lists.items():
        fields = import_fields(loop.settings._replace(metric=None, direction=None), path)
        try:
            connection.upload(loop.settings, "/v1/imports", fields, {"file": (path.name, content)})
        except Refusal as refusal:  # an empty list, or other notes under that name
            if connection.may_pass(refusal):
                raise
    return _note(loop, progress._replace(ideas=checksum))


def _diffs(loop: Loop, content: bytes, joined: int) -> dict[str, str]:
    """For the rows after `joined`: as the hook saved them, or else as git still has them."""
    if not loop.settings.diffs or joined == len(content):
        return {}
    saved = experiments.saved_diffs(loop, content[joined:])
    return history.diffs_for(loop.root, log.path_of(loop), content, since=joined, known=saved) | saved


def _import(loop: Loop, content: bytes, diffs: dict[str, str], progress: Progress) -> Answer:
    settings, path = loop.settings, log.path_of(loop)
    machine = {"host": platform.node()[:80], "gpu": settings.gpu, "branch": (progress.branch or "")[:80]}
    fields = import_fields(settings, path) | {
        "machine": json.dumps({name: value for name, value in machine.items() if value}),
        "running": json.dumps(progress.running),
        "run": progress.empty_run,
        "limit": ROWS_PER_REQUEST,
    }
    files = {"file": (path.name, content), "diffs": ("diffs.json", json.dumps(diffs).encode())}
    answer = connection.upload(settings, "/v1/imports", fields, files)
    while answer["remaining"]:
        answer = connection.upload(settings, "/v1/imports", fields, files)
    for sha in diffs.keys() & set(answer.get("diffs_taken", ())):
        (loop.folder / "diffs" / f"{sha}.json").unlink(missing_ok=True)
    return answer


def _note(loop: Loop, progress: Progress) -> Progress:
    state.write(loop.folder / "progress.json", progress._asdict())
    return progress


def _checksum(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()
