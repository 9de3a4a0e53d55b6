"""The log of a run that has no file of its own: a script's, a sweep's or a shell loop's.

Each result is written to disk, and the log is then followed like any other. Its folder holds:

head.json      the log's identity, its metric and its direction
rows.jsonl     the results
progress.json  what control has of them
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from kb.protocol.durable import flush_to_disk
from kb.protocol.errors import Refusal
from thermite.client import Client
from thermite.loop import connection, following, state, watcher
from thermite.loop.machine import this_machine

_COLUMNS = {"description": "description", "status": "status", "time": "timestamp", "group": "none"}


class Recording(NamedTuple):
    """Several threads and processes may write one."""

    folder: Path  # ends in the names of its campaign and its run

    @property
    def head(self) -> dict[str, Any]:
        return state.read(self.folder / "head.json")

    @property
    def progress(self) -> dict[str, Any]:
        return state.read(self.folder / "progress.json")

    @property
    def is_sent(self) -> bool:
        rows = self.folder / "rows.jsonl"
        return not rows.exists() or self.progress.get("sent") == [rows.stat().st_size, self.head]

    def lock(self, name: str, *, wait: bool = True) -> FileLock:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self.folder / f"{name}.lock", blocking=wait)

    def add(self, row: dict[str, Any], *, metric: str | None, direction: str | None) -> None:
        """A metric or a direction that is not given stays as it was."""
        given = {name: part for name, part in (("metricName", metric), ("bestDirection", direction)) if part}
        line = json.dumps(row, default=_plain).encode()
        with self.lock("writing"), (self.folder / "rows.jsonl").open("a+b") as rows:
            if (head := {"id": os.urandom(16).hex()} | self.head | given) != self.head:
                state.write(self.folder / "head.json", head)
            # A writer that was killed may have left half a line, which must not spoil this one.
            is_cut = os.pread(rows.fileno(), 1, max(rows.tell() - 1, 0)) not in (b"", b"\n")
            rows.write(b"\n" * is_cut + line + b"\n")
            rows.flush()
            flush_to_disk(rows.fileno())

    def send(self, control: Callable[[], Client]) -> None:
        """Sends what control lacks. Sending twice changes nothing."""
        with self.lock("sending"), contextlib.closing(control()) as client:
            with self.lock("writing"):
                if self.is_sent:
                    return
                head, size = self.head, (self.folder / "rows.jsonl").stat().st_size
                rows = following.whole_rows(self.folder / "rows.jsonl")
            config = {"type": "config", **{name: part for name, part in head.items() if name != "id"}}
            position = following.LogPosition(*self.progress.get("position", ()))
            # By its turn, control tells this log from another machine's that has the same run name.
            fields = {"campaign": self.folder.parent.name, "follow": "true", "origin": head["id"], **_COLUMNS}
            fields |= {"turn": json.dumps([head["id"], 1, "", 0, False])}
            fields |= {} if position.size else {"machine": json.dumps(this_machine())}

            def upload(more: dict[str, Any], files: dict[str, tuple[str, bytes]]) -> connection.Answer:
                return self._import(client, fields | more, files)

            content = json.dumps(config).encode() + b"\n" + rows
            answer, position = following.send(upload, "records.jsonl", content, position=position)
            progress = {"sent": [size, head], "position": position, "run": answer["run"]}
            state.write(self.folder / "progress.json", progress)

    def _import(self, client: Client, fields: dict[str, Any], files: Any) -> connection.Answer:
        """A name that another machine's run has already gets a number."""
        name = self.folder.name
        for run in [name, *(f"{name[:58]}-{number}" for number in range(2, 1000))]:
            try:
                return client.request("POST", "/v1/imports", data=fields | {"run": run}, files=files)
            except Refusal as refusal:
                if refusal.extra.get("code") not in ("forked", "taken"):
                    raise
        raise Refusal(f"run: too many machines have a run named {name}")

    @property
    def is_watched(self) -> bool:
        try:
            with self.lock("watching", wait=False):
                return False
        except Timeout:
            return True

    def watch(self, environment: dict[str, str]) -> None:
        """Leaves the sending to a process that outlives this one. `environment` tells it where control is."""
        with contextlib.suppress(OSError):  # then the next connection sends them
            if not self.is_watched:
                watcher.in_background("recording", self.folder, environment)


def may_pass(refusal: Refusal) -> bool:
    """A wrong token does not: the process that has it would keep one with a better token from sending."""
    return connection.may_pass(refusal) and refusal.status != 401


def main() -> None:
    recording, end = Recording(Path(sys.argv[2])), time.monotonic() + watcher.GIVE_UP_SECONDS
    # Asked again without the lock: whoever added a row while it was held has left that row to this process.
    with contextlib.suppress(Timeout, Refusal):
        while not recording.is_sent and time.monotonic() < end:
            with recording.lock("watching").acquire(timeout=1):
                while not recording.is_sent and time.monotonic() < end:
                    try:
                        recording.send(Client.from_environment)
                    except Refusal as refusal:
                        if not may_pass(refusal):
                            raise
                        time.sleep(watcher.RETRY_SECONDS)


def _plain(value: Any) -> Any:
    """JSON for an array or a number of NumPy or PyTorch, and text for anything else."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
