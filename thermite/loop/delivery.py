"""Sends control whatever it lacks: rows, their diffs, and what is running. Sending twice changes nothing."""

import contextlib
import json
import platform
import threading
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from kb.protocol.errors import Refusal
from thermite.loop import connection, experiments, following, git, history, identity, log, state
from thermite.loop.connection import Answer
from thermite.loop.following import LogPosition
from thermite.loop.history import Facts
from thermite.loop.state import Loop, LoopSettings


class Sent(NamedTuple):
    """What control has."""

    run: str | None = None
    rows: int = 0
    position: LogPosition = LogPosition()
    branch: str | None = None
    running: list[dict[str, Any]] = []
    ideas: int = 0  # the checksum of the lists of ideas
    warnings: list[str] = []
    problem: str | None = None


def sent_by(loop: Loop) -> Sent:
    fields = state.read(loop.folder / "progress.json")
    fields["position"] = LogPosition(*fields.get("position", ()))
    return Sent(**{name: fields[name] for name in Sent._fields if name in fields})


def deliver(loop: Loop, *, settle: float = 0, recheck: bool = False) -> Sent:
    """Raises a refusal that may pass, such as control being away. Any other is the answer's `problem`.

    With `recheck` it offers the log even if control had all of it, since control may have been restored.
    """
    with loop.locked("sending"):
        if identity.is_copy(loop):
            if original := identity.original_of(loop):
                deliver(original)  # the rows that both have belong to its run
            _start_anew(loop)
        try:
            return _deliver(loop, settle, recheck)
        except Refusal as refusal:
            if refusal.extra.get("code") != "forked":
                raise
        _start_anew(loop)
        return _deliver(loop, settle, recheck)


def deliver_within(loop: Loop, seconds: float, *, recheck: bool = False) -> bool:
    """Whether control had everything in that time. If not, the watcher goes on trying."""
    done = threading.Event()

    def send() -> None:
        with contextlib.suppress(Refusal, OSError):
            if not deliver(loop, recheck=recheck).problem:
                done.set()

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(seconds)
    return done.is_set()


def withdraw(loop: Loop, settings: LoopSettings) -> None:
    """Tells control that nothing runs and the loop has left. The caller holds the lock `sending`."""
    if sent_by(loop).run and not identity.is_copy(loop):
        path = log.path_of(loop, settings)
        fields = import_fields(settings, path) | {"running": "[]"}
        fields["turn"] = identity.next_turn(loop, is_last=True)
        with contextlib.suppress(Refusal):  # it lapses anyway
            connection.upload(settings, "/v1/imports", fields, {"file": (path.name, b"")})


def start_over(loop: Loop, *, keep_run: bool) -> None:
    """Has everything offered again."""
    _note(loop, Sent(run=sent_by(loop).run if keep_run else None))


def import_fields(settings: LoopSettings, path: Path) -> dict[str, Any]:
    fields = {"campaign": settings.campaign, "metric": settings.metric, "direction": settings.direction}
    return fields | {"origin": f"{platform.node()}:{path.resolve().as_uri()}", "follow": "true"}


def _start_anew(loop: Loop) -> None:
    _note(loop, Sent())
    identity.renew(loop)


def _deliver(loop: Loop, settle: float, recheck: bool) -> Sent:
    with loop.locked("state"):
        content = experiments.read_log(loop, settle=settle)
        experiment, waiting = experiments.running(loop), log.waiting(loop)
    for ref, diff in state.read(loop.folder / "progress.json").get("next_diff", {}).items():
        experiments.save_facts(loop, ref, {"diff": diff})  # version 0.2.0 kept waiting diffs here
    earlier, problem = b"", None
    for path in waiting:
        old = path.read_bytes()
        sent = _send(loop, old, [], earlier)
        if sent.problem and following.lines_gained(content, old.partition(b"\n")[2]):
            problem = f"an earlier state of the log waits in {path}: {sent.problem}"
            continue
        if diff := state.read_bytes(path.with_suffix(".diff")):  # and 0.2.0 kept one beside its log
            experiments.save_facts(loop, f"a-{sent.rows + 1}", {"diff": diff.decode()})
            path.with_suffix(".diff").unlink()
        earlier = b"" if sent.problem else old
        path.unlink()
    running = [experiment.as_running(with_diff=loop.settings.diffs)] if experiment else []
    sent = _send(loop, content, running, earlier, recheck=recheck)
    return _note(loop, sent._replace(ideas=_send_ideas(loop, sent.ideas), problem=sent.problem or problem))


def _send(
    loop: Loop, content: bytes, running: list[dict[str, Any]], earlier: bytes, *, recheck: bool = False
) -> Sent:
    """`earlier` is the state of the log that was sent just before, if this one does not continue it."""
    sent, mine, settings, path = sent_by(loop), identity.of(loop), loop.settings, log.path_of(loop)
    known = sent.position.known_in(content)
    # A refusal's cause may have been mended on control, and an unanswered request may have arrived.
    has_rows = known == len(content) == sent.position.size and not sent.problem
    recheck = recheck and bool(sent.rows)
    if has_rows and running == sent.running and not (recheck or (mine and mine.claim)):
        return sent
    branch = git.branch(loop.root)
    machine = {"host": platform.node()[:80], "gpu": settings.gpu, "branch": branch[:80]}
    fields = import_fields(settings, path) | {
        "machine": json.dumps({name: value for name, value in machine.items() if value}),
        "running": json.dumps(running),
        # Control finds the run by the loop's identity. Before its first turn is confirmed, by this name.
        "run": None if mine and (mine.turn > 1 or not mine.claim) else sent.run,
    }

    def upload(more: dict[str, Any], files: dict[str, tuple[str, bytes]]) -> Answer:
        turn = identity.next_turn(loop)
        return connection.upload(settings, "/v1/imports", fields | more | {"turn": turn}, files)

    try:
        if has_rows and not (recheck or sent.position.resume):  # only what is running has changed
            answer = upload({}, {"file": (path.name, b"")})
        else:
            facts = _facts(loop, content, known if sent.rows else 0, earlier)
            answer, position = following.send(upload, path.name, content, position=sent.position, facts=facts)
            if known and sent.rows and answer["added"] - answer["updated"] > answer["rows"] - sent.rows:
                # Control was restored from a backup. The rows that it lacked need their diffs again.
                following.send(upload, path.name, content, facts=_facts(loop, content, 0, b""))
            for key in facts.keys() & set(answer.get("diffs_taken", ())):
                (loop.folder / "diffs" / f"{key}.json").unlink(missing_ok=True)
            warnings = answer["warnings"] or (sent.warnings if has_rows else [])
            sent = sent._replace(position=position, rows=answer["rows"], warnings=warnings)
    except Refusal as refusal:
        if connection.may_pass(refusal) or refusal.extra.get("code") == "forked":
            raise
        return _note(loop, sent._replace(problem=refusal.message))
    sent = _note(loop, sent._replace(run=answer["run"], branch=branch, running=running, problem=None))
    identity.confirm_turn(loop)
    return sent


def _send_ideas(loop: Loop, sent: int) -> int:
    """Sends the lists of ideas unless `sent` is their checksum, and gives that."""
    lists = {path: state.read_bytes(path) for path in log.lists_of_ideas(loop)}
    checksum = zlib.crc32(b"".join(lists.values()))
    for path, content in lists.items() if checksum != sent else ():
        fields = import_fields(loop.settings._replace(metric=None, direction=None), path)
        mine = identity.of(loop) or identity.renew(loop)
        # A list is sent whole and edited freely, so it takes no turns.
        fields["turn"] = json.dumps([f"{mine.id}:{path.name}", 0, "", 0, True])
        try:
            connection.upload(loop.settings, "/v1/imports", fields, {"file": (path.name, content)})
        except Refusal as refusal:  # an empty list, or other notes under that name
            if connection.may_pass(refusal):
                raise
    return checksum


def _facts(loop: Loop, content: bytes, known: int, earlier: bytes) -> dict[str, Facts]:
    """For the rows that control lacks: as the hook saved them, or else as git still has them."""
    earlier = content[:known] or earlier
    rows = b"".join(following.lines_gained(earlier, content))
    if not known:  # a row that has been filled in needs its diff now
        present = set(content.splitlines())
        earlier = b"\n".join(line for line in earlier.splitlines() if line in present)
    saved = experiments.saved_facts(loop, rows)
    facts = history.facts_for(loop.root, log.path_of(loop), rows, earlier=earlier, known=saved) | saved
    return facts if loop.settings.diffs else {key: {**said, "diff": None} for key, said in facts.items()}


def _note(loop: Loop, sent: Sent) -> Sent:
    state.write(loop.folder / "progress.json", sent._asdict())
    return sent
