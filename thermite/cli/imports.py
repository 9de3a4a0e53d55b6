"""`thermite import`: sends experiment logs to control."""

import json
import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import control

app = typer.Typer()

ROWS_PER_REQUEST = 2500
POLL_SECONDS = 1.0

Answer = dict[str, Any]


@app.command("import")
def import_logs(
    files: Annotated[list[Path], typer.Argument(help="Tables, JSON lines or Markdown lists of ideas.")],
    campaign: Annotated[str, typer.Option(help="The campaign whose folder takes them.")],
    run: Annotated[str | None, typer.Option(help="The run's name. By default, the file's.")] = None,
    metric: Annotated[str | None, typer.Option(help="The column to compare rows by, or none.")] = None,
    direction: Annotated[str | None, typer.Option(help="Which is better: lower or higher.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep importing as the logs grow.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import experiment logs. Importing a log again adds only its new rows."""
    if run and len(files) > 1:
        raise Refusal("--run names the run of one log: import these files one at a time, or leave it out")
    options = {"campaign": campaign, "run": run, "metric": metric, "direction": direction}
    sender = Sender({name: value for name, value in options.items() if value is not None})
    control()  # a missing token is said once, before any file is read
    if follow:
        with suppress(KeyboardInterrupt):
            _follow([Follower(path, sender, as_json) for path in files])
    elif not _import_once(files, sender, as_json):
        raise typer.Exit(1)


@dataclass
class Sender:
    options: dict[str, str]

    def send(self, path: Path, content: bytes) -> Answer:
        """Imports a long log in several requests, so that each is short and progress can be shown."""
        answer = self._request(path, content)
        added, warnings = answer["added"], answer["warnings"]
        while answer["remaining"]:
            say(f"{path}: {added:,} of {added + answer['remaining']:,} rows…", err=True)
            answer = self._request(path, content)
            added += answer["added"]
        return {**answer, "added": added, "warnings": warnings}

    def _request(self, path: Path, content: bytes) -> Answer:
        origin = f"{platform.node()}:{path.resolve().as_uri()}"
        fields = {**self.options, "origin": origin, "limit": str(ROWS_PER_REQUEST)}
        name = path.name.encode(errors="replace").decode()
        return control().request("POST", "/v1/imports", data=fields, files={"file": (name, content)})


class Follower:
    """Keeps one log imported while a loop writes it."""

    def __init__(self, path: Path, sender: Sender, as_json: bool) -> None:
        self.path = path
        self.sender = sender
        self.as_json = as_json
        self._seen: tuple[int, int] | None = None
        self._sent: bytes | None = None
        self._said: set[str] = set()

    def poll(self) -> None:
        """Imports what is new. Waits out what may pass, and raises what will not."""
        try:
            status = self.path.stat()
            state = (status.st_mtime_ns, status.st_size)
            if state != self._seen:
                self._import(_read(self.path))
                self._seen = state
        except FileNotFoundError:
            self._say_once("waiting for the file to appear")
        except Refusal as refusal:
            if refusal.extra.get("code") == "undecided":
                self._seen = state
                self._say_once(f"{refusal.message}; waiting for more rows")
            elif refusal.status >= 500 or refusal.status == 429:
                self._say_once(f"{refusal.message}; trying again")
            else:
                raise Refusal(f"{self.path}: {refusal.message}") from refusal

    def _import(self, content: bytes) -> None:
        whole = content[: content.rfind(b"\n") + 1]  # the loop may be halfway through the last line
        if content[len(whole) :].strip():
            self._say_once("a last line is imported once it ends in a line break")
        if whole == self._sent:
            return
        answer = self.sender.send(self.path, whole)
        if answer["added"] or self._sent is None:
            if self.as_json:
                say(json.dumps({"file": str(self.path), **answer}))
            else:
                say(_summary(self.path, answer))
        self._sent = whole
        for warning in answer["warnings"]:
            self._say_once(f"warning: {warning}")

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(f"{self.path}: {message}", err=True)


def _follow(followers: list[Follower]) -> None:
    while True:
        for follower in followers:
            follower.poll()
        time.sleep(POLL_SECONDS)


def _import_once(files: list[Path], sender: Sender, as_json: bool) -> bool:
    """Whether every file was imported. One that is refused does not stop the others."""
    answers = []
    for path in files:
        try:
            answer = sender.send(path, _read(path))
        except (Refusal, OSError) as error:
            if isinstance(error, Refusal) and error.status in (401, 503):
                raise  # the other files would fare no better
            answer = {"error": error.strerror if isinstance(error, OSError) else error.message}
            say(f"thermite: {path}: {answer['error']}", err=True)
        else:
            if not as_json:
                say(_summary(path, answer))
                for warning in answer["warnings"]:
                    say(f"{path}: warning: {warning}", err=True)
        answers.append({"file": str(path), **answer})
    if as_json:
        say_json(answers if len(files) > 1 else answers[0])
    return not any("error" in answer for answer in answers)


def _read(path: Path) -> bytes:
    from sync.imports.log import MAX_BYTES, check_size

    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    check_size(len(content))
    return content


def _summary(path: Path, answer: Answer) -> str:
    rows, best = answer["rows"], answer["best"]
    parts = [f"{rows:,} row{'' if rows == 1 else 's'}, {answer['added']:,} new"]
    if answer["statuses"]:
        parts.append(", ".join(f"{count:,} {word}" for word, count in answer["statuses"].items()))
    if answer["metric"]:
        parts.append(f"{answer['metric']} ({answer['direction']} is better)")
    if best:
        parts.append(f"best {best['value']:.12g} at row {best['row']}")
    return f"{path} → {answer['campaign']}/{answer['run']}: " + "; ".join(parts)
