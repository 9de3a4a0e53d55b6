"""`thermite import`: sends experiment logs to control."""

import json
import math
import platform
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kb.protocol.errors import Refusal
from kb.protocol.outcomes import percent
from kb.protocol.text import counted
from sync.imports.usual import logs_in
from thermite.cli.output import AsJson, say, say_json
from thermite.cli.remote import control

if TYPE_CHECKING:
    from thermite.loop.following import LogPosition

app = typer.Typer()

POLL_SECONDS = 1.0

Answer = dict[str, Any]


@app.command("import")
def import_logs(
    files: Annotated[
        list[Path], typer.Argument(help="Logs, journals, trackers' exports, or folders with the usual files.")
    ],
    campaign: Annotated[str, typer.Option("--campaign", "-c", help="The campaign whose folder takes them.")],
    run: Annotated[str | None, typer.Option(help="The run's name. By default, the file's.")] = None,
    metric: Annotated[str | None, typer.Option(help="The column to compare rows by, or none.")] = None,
    direction: Annotated[str | None, typer.Option(help="Which is better: lower or higher.")] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep importing as the logs grow.")] = False,
    as_json: AsJson = False,
    description: Annotated[str | None, typer.Option(help="The column that says what was tried.")] = None,
    status: Annotated[str | None, typer.Option(help="The column that says how it ended, or none.")] = None,
    time: Annotated[str | None, typer.Option(help="The column that dates the rows, or none.")] = None,
    group: Annotated[
        str | None, typer.Option(help="Compare rows within this column's values, or none.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how it is read, and store nothing.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of the earlier reading.")
    ] = False,
    repo: Annotated[Path | None, typer.Option(help="The git repository that has the rows' commits.")] = None,
    agent: Annotated[
        str | None,
        typer.Option("--with", help="Have claude-code, codex, opencode or a command read it."),
    ] = None,
) -> None:
    """Import experiment logs. Importing a log again adds only its new rows."""
    given, files = files, [log for path in files for log in _logs_at(path)]
    if follow and (agent or any(path.is_dir() for path in files)):
        raise Refusal("--follow is for a loop's log: import this again whenever it has grown")
    if run and len(files) > 1:
        raise Refusal("--run names the run of one log: import these files one at a time, or leave it out")
    if follow and (dry_run or replace):
        raise Refusal("--dry-run and --replace are for one import: do that first, then --follow")
    named = {"metric": metric, "description": description, "status": status, "time": time, "group": group}
    flags = {"dry_run": dry_run, "replace": replace, "follow": follow}
    options = {"campaign": campaign, "run": run, "direction": direction, **named}
    options |= {name: "true" for name, is_set in flags.items() if is_set}
    control()  # a missing token is said once, before any file is read
    if repo or follow:
        options["machine"] = _machine(repo, is_here=follow)
    sender = Sender({name: value for name, value in options.items() if value is not None}, repo)
    if follow:
        with suppress(KeyboardInterrupt):
            _follow([FollowedLog(path, sender, as_json) for path in files])
        return
    # Of a folder's files only the journals need an agent.
    journals = [path for path in files if path.suffix == ".md" and "idea" not in path.name.lower()]
    if not _import_once(files, sender, as_json, agents=dict.fromkeys(given + journals, agent)):
        raise typer.Exit(1)


def _logs_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    from sync.imports.folders import record_folders_in

    if not (logs := logs_in(path) + record_folders_in(path)):
        raise Refusal(
            f"{path}: found no results.tsv, .auto/log.jsonl, EXPERIMENTS.md or mlruns: name the file"
        )
    return logs


def _machine(repo: Path | None, *, is_here: bool) -> str | None:
    """Only a log that is followed is known to be written on this machine."""
    from thermite.loop import git
    from thermite.loop.machine import this_machine

    if repo:
        try:
            git.run(repo, "rev-parse", "--git-dir")  # a bare repository will do
        except git.GitError as error:
            raise Refusal(f"--repo: {error}") from None
    return json.dumps(this_machine(repo)) if is_here else None


@dataclass
class Sender:
    options: dict[str, str]
    repo: Path | None = None

    def send(
        self, path: Path, content: bytes, position: "LogPosition | None" = None, *, name: str = ""
    ) -> tuple[Answer, "LogPosition"]:
        """Imports what follows `position`, or else the whole log."""
        from thermite.loop import following, history

        origin = f"{platform.node()}:{path.resolve().as_uri()}"
        known = position.known_in(content) if position else 0

        def upload(fields: dict[str, Any], files: dict[str, tuple[str, bytes]]) -> Answer:
            data = {**self.options, "origin": origin, **fields}
            return control().request("POST", "/v1/imports", data=data, files=files)

        def show(added: int, remaining: int) -> None:
            say(f"{path}: {added:,} of {added + remaining:,} rows…", err=True)

        repo = None if "dry_run" in self.options else self.repo
        facts = history.facts_for(repo, path, content[known:], earlier=content[:known]) if repo else {}
        name = (name or path.name).encode(errors="replace").decode()
        answer, position = following.send(upload, name, content, position=position, facts=facts, on_part=show)
        if repo and not (known or facts):
            answer["warnings"].append(f"{repo} holds none of the log's commits")
        return answer, position


class FollowedLog:
    """Keeps one log imported while a loop writes it, and says how that goes."""

    def __init__(self, path: Path, sender: Sender, as_json: bool) -> None:
        self.path = path
        self.sender = sender
        self.as_json = as_json
        self._seen: tuple[int, int] | None = None
        self._rows = b""
        self._position: LogPosition | None = None
        self._run: str | None = None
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
        from thermite.loop.following import whole_rows

        if self.path.suffix.lower() != ".json" and content.rpartition(b"\n")[2].strip(b"\0 \r"):
            self._say_once("a last line is imported once it ends in a line break")
        rows = whole_rows(self.path, earlier=self._rows, settle=math.inf, content=content)
        if self._position and rows == self._rows:
            return
        answer, self._position = self.sender.send(self.path, rows, self._position)
        self._rows = rows
        if answer["added"] or answer["run"] != self._run:
            say(
                json.dumps({"file": str(self.path), **answer})
                if self.as_json
                else _summary(self.path, answer)
            )
        if answer["run"] != self._run and not self.as_json:
            say(_columns(answer))
        self._run = answer["run"]
        for warning in answer["warnings"]:
            self._say_once(f"warning: {warning}")

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(f"{self.path}: {message}", err=True)


def _follow(followers: list[FollowedLog]) -> None:
    while True:
        for follower in followers:
            follower.poll()
        time.sleep(POLL_SECONDS)


def _import_once(files: list[Path], sender: Sender, as_json: bool, *, agents: dict[Path, str | None]) -> bool:
    """Whether every file was imported. One that is refused does not stop the others."""
    answers = []
    for path in files:
        try:
            name, content = _log_of(path, agents.get(path))
            answer = sender.send(path, content, name=name)[0]
        except (Refusal, OSError) as error:
            if isinstance(error, Refusal) and error.status in (401, 503):
                raise  # the other files would fare no better
            answer = {"error": error.strerror if isinstance(error, OSError) else error.message}
            say(f"thermite: {path}: {answer['error']}", err=True)
        else:
            if not as_json:
                say("\n".join([_summary(path, answer), _columns(answer), *_preview(answer)]))
                for warning in answer["warnings"]:
                    say(f"{path}: warning: {warning}", err=True)
        answers.append({"file": str(path), **answer})
    if as_json:
        say_json(answers if len(files) > 1 else answers[0])
    return not any("error" in answer for answer in answers)


def _log_of(path: Path, agent: str | None) -> tuple[str, bytes]:
    if path.is_dir():
        from sync.imports.folders import read_folder

        return read_folder(path)
    if agent is None:
        return path.name, _read(path)
    from thermite.agents.reading import read_by_agent

    return path.name, read_by_agent(
        path, _read(path), agent=agent, tell=lambda text: say(f"{path}: {text}", err=True)
    )


def _read(path: Path) -> bytes:
    from sync.imports.log import MAX_BYTES, check_size

    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    check_size(len(content))
    return content


def _summary(path: Path, answer: Answer) -> str:
    rows, best = answer["rows"], answer["best"]
    parts = [f"{counted(rows, 'row')}, {answer['added'] - answer['updated']:,} new"]
    for field, words in (("updated", "read again"), ("retracted", "retracted"), ("diffs", "with a diff")):
        if answer.get(field):
            parts[0] += f", {answer[field]:,} {words}"
    if answer["statuses"]:
        parts.append(", ".join(f"{count:,} {word}" for word, count in answer["statuses"].items()))
    if answer["metric"]:
        parts.append(
            answer["metric"] + (f" ({answer['direction']} is better)" if answer["direction"] else "")
        )
    if best:
        parts.append(f"best {best['value']:.12g} at row {best['row']}")
    if (peak := answer.get("best_measurement")) and peak["value"] != (best or {}).get("value"):
        parts.append(f"the best measurement is {peak['value']:.12g}, at row {peak['row']}")
    return f"{path} → {answer['campaign']}/{answer['run']}: " + "; ".join(parts)


def _columns(answer: Answer) -> str:
    used = {role: name for role, name in answer.get("columns", {}).items() if name}
    said = [f"{role}: {name if isinstance(name, str) else ', '.join(name)}" for role, name in used.items()]
    return f"  columns used: {'; '.join(said) or 'none'}"


def _preview(answer: Answer) -> list[str]:
    lines = []
    for row in answer.get("preview", ()):
        value = "" if row["value"] is None else f"{row['value']:.6g}"
        change = "" if row["delta"] is None else percent(row["delta"])
        lines.append(f"  {row['row']:>4}  {row['outcome'] or '-':<8} {value:>10} {change:>9}  {row['title']}")
        lines += [f"        {row['source']}"] if "source" in row else []
    return [*lines, "  This was a dry run: nothing is stored."] if "preview" in answer else []
