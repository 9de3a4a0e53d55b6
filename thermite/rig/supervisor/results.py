"""The results repository: commits each export to the rig's branch, and pushes it."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from kb.changes.diffs import files_in
from kb.protocol.batches import batched
from kb.protocol.errors import Refusal
from kb.protocol.text import storable
from thermite.loop import git
from thermite.rig.export_erasing import Redaction
from thermite.rig.log import log
from thermite.rig.supervisor.links import Links

GIT_SECONDS = 300
_COMMITS_AT_ONCE = 20
_REMOTE_COMMANDS = ("ls-remote", "fetch", "push")
_EXPORT_SUBJECT = re.compile(r"^Export \d+-(?P<ledger>\w+) of ", re.MULTILINE)


class ResultsRepository:
    def __init__(self, links: Links) -> None:
        self._harness = links.harness
        self._rig = links.rig
        self._remote = links.settings.results_remote
        self.path = links.settings.home / "results"
        self.branch = f"thermite/{links.rig}/attempts"
        self._lock = FileLock(self.path.with_suffix(".lock"))

    def export(self) -> list[dict[str, Any]]:
        """Commit what is new. The harness keeps an export until it hears of its commit."""
        with self._lock:
            done = []
            for export in self._harness.post("/v1/exports")["exports"]:
                files = self._commit(export["name"], Path(export["path"]))
                self._harness.post(f"/v1/exports/{export['name']}/committed")
                log("export committed", export=export["name"], files=len(files))
                done.append({"export": export["name"], "files": files})
            return done

    def push(self) -> bool:
        """Push the commits that the remote lacks. False when there is no remote or nothing to push."""
        if not self._remote or not self.path.exists():
            return False
        with self._lock:
            self._prepare()
            pushed = f"refs/pushed/{hashlib.sha256(self._remote.encode()).hexdigest()[:16]}"
            if self._commit_at(f"refs/heads/{self.branch}") == self._commit_at(pushed):
                return False
            if self._git("ls-remote", "--", self._remote, f"refs/heads/{self.branch}"):
                # The branch may hold exports from before this rig was installed again. They are kept.
                self._git("fetch", "--quiet", "--", self._remote, f"refs/heads/{self.branch}")
                self._move_clashing_runs("FETCH_HEAD")
                self._git("merge", "--no-edit", "--allow-unrelated-histories", "-Xours", "FETCH_HEAD")
            self._git("push", "--quiet", "--", self._remote, f"HEAD:refs/heads/{self.branch}")
            self._git("update-ref", pushed, "HEAD")
            log("exports pushed", branch=self.branch)
            return True

    def redact(self, redaction: Redaction) -> list[str]:
        """Erase the text from the branch's files with a new commit. Returns the commits that added it.

        Those stay in the history, which others may have fetched.
        """
        if not self.path.exists():
            return []
        with self._lock:
            self._prepare()
            for name in filter(None, self._git("ls-files", "-z").split("\0")):
                # A lane's plots and the like are no text, and a link is none of ours.
                if not (file := self.path / name).is_symlink():
                    with suppress(UnicodeDecodeError, FileNotFoundError):
                        text = file.read_bytes().decode()
                        if (after := redaction.applied_to(name, text)) != text:
                            file.write_bytes(after.encode())
            self._commit_all("Erase redacted text")
            return self._commits_holding(redaction)

    def _commits_holding(self, redaction: Redaction) -> list[str]:
        commits = self._git(
            "rev-list", "--reverse", "--no-merges", "--ignore-missing", self.branch, "--"
        ).split()
        holding = []
        for some in batched(commits, _COMMITS_AT_ONCE):
            shown = self._git("show", "--format=%x00%H", "--unified=0", "--no-renames", *some)
            for commit, _, patch in (part.partition("\n") for part in shown.split("\0")[1:]):
                if any(redaction.applied_to(path, text) != text for path, text in _added_texts(patch)):
                    holding.append(commit)
        return holding

    def _commit(self, name: str, folder: Path) -> list[str]:
        self._prepare()
        ledger = name.partition("-")[2]
        run_folders = {run.name: self._folder_for(run.name, ledger) for run in folder.glob("research/*")}
        files = []
        for source in sorted(path for path in folder.rglob("*") if path.is_file()):
            inner = source.relative_to(folder)
            if inner.parent == Path():
                target = Path(inner.stem, f"{name}.jsonl")
            else:
                _, run, *within = inner.parts
                target = Path(run_folders[run], *within)
            (self.path / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self.path / target)
            files.append(target.as_posix())
        self._commit_all(f"Export {name} of {self._rig}")
        return files

    def _folder_for(self, run: str, ledger: str) -> str:
        """A run's name can be used again after a reset. The later run's folder then names its ledger."""
        plain = f"research/{run}"
        return plain if self._ledger_of(plain, self.branch) in (None, ledger) else f"{plain}~{ledger}"

    def _ledger_of(self, folder: str, revision: str) -> str | None:
        """The ledger whose export last wrote to `folder`."""
        subjects = self._git("log", "--format=%s", "--ignore-missing", revision, "--", folder)
        found = _EXPORT_SUBJECT.search(subjects)
        return found["ledger"] if found else None

    def _move_clashing_runs(self, remote: str) -> None:
        """Rename each run's folder here whose name the remote has given to a run of another ledger."""
        ours, theirs = (
            set(self._git("ls-tree", "--name-only", revision, "research/").split())
            for revision in ("HEAD", remote)
        )
        for folder in sorted(ours & theirs):
            ledger = self._ledger_of(folder, "HEAD")
            if "~" not in folder and ledger and ledger != self._ledger_of(folder, remote):
                (self.path / folder).rename(self.path / f"{folder}~{ledger}")
        self._commit_all("Keep runs of one name apart")

    def _commit_all(self, message: str) -> None:
        self._git("add", "--all", "--force")
        if self._git("diff", "--cached", "--name-only"):
            self._git("commit", "--quiet", "--message", message)

    def _prepare(self) -> None:
        self.path.mkdir(exist_ok=True)
        # Only this class runs git here, under its own lock, so git's lock files are from a killed process.
        repository = self.path / ".git"
        for stale in [*repository.glob("*.lock"), *repository.glob("refs/**/*.lock")]:
            stale.unlink()
        self._git("init", "--quiet", f"--initial-branch={self.branch}")

    def _commit_at(self, ref: str) -> str:
        return self._git("for-each-ref", "--format=%(objectname)", ref)

    def _git(self, *arguments: str) -> str:
        settings = {
            "user.name": f"Thermite rig {self._rig}",
            "user.email": f"{self._rig}@thermite.invalid",
            "core.hooksPath": os.devnull,
            "core.fsync": "committed",
            "core.fsyncMethod": "fsync",  # on macOS, git's default stops at the drive's cache
            "gc.autoDetach": "false",
            "push.gpgSign": "false",
            "push.pushOption": "",
        }
        options = [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]
        environment = _environment(remote=arguments[0] in _REMOTE_COMMANDS)
        try:
            said = git.run(self.path, *options, *arguments, env=environment, seconds=GIT_SECONDS)
        except git.GitError as error:
            raise Refusal(storable(f"git {arguments[0]} failed: {error}")) from None
        return os.fsencode(said).decode(errors="replace").strip()


def _added_texts(patch: str) -> Iterator[tuple[str, str]]:
    """Each file's path, and the lines that the patch adds to it."""
    for file in files_in(patch):
        yield file.path, "".join(text for hunk in file.hunks for sign, text in hunk.signed() if sign == "+")


def _environment(*, remote: bool) -> dict[str, str]:
    """The user's git settings apply only to reaching the remote, which may need their credentials or proxy.

    Elsewhere they could refuse a merge, ask for a signature or rewrite line endings.
    """
    if remote:
        return {**git.environment(), "GIT_TERMINAL_PROMPT": "0"}
    kept = {
        name: value
        for name, value in os.environ.items()
        if name == "GIT_EXEC_PATH" or not (name.startswith("GIT_") or name in ("HOME", "XDG_CONFIG_HOME"))
    }
    return {**kept, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
