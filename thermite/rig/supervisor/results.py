"""The results repository: commits each export to the rig's branch, and pushes it."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from filelock import FileLock

from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from thermite.rig.log import log
from thermite.rig.supervisor.links import Links

GIT_SECONDS = 300
# Set inside a git hook, these would turn every command on another repository.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Results:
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
                self._git("merge", "--no-edit", "--allow-unrelated-histories", "-Xours", "FETCH_HEAD")
            self._git("push", "--quiet", "--", self._remote, f"HEAD:refs/heads/{self.branch}")
            self._git("update-ref", pushed, "HEAD")
            log("exports pushed", branch=self.branch)
            return True

    def _commit(self, name: str, folder: Path) -> list[str]:
        self._prepare()
        files = []
        for source in sorted(path for path in folder.rglob("*") if path.is_file()):
            inner = source.relative_to(folder)
            target = Path(inner.stem, f"{name}.jsonl") if inner.parent == Path() else inner
            (self.path / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self.path / target)
            files.append(target.as_posix())
        self._git("add", "--all", "--force")
        if self._git("diff", "--cached", "--name-only"):  # empty if it was committed just before a kill
            self._git("commit", "--quiet", "--message", f"Export {name} of {self._rig}")
        return files

    def _prepare(self) -> None:
        self.path.mkdir(exist_ok=True)
        # Only this class runs git here, under its own lock, so a lock of git's is left from a kill.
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
            "commit.gpgsign": "false",
            "core.autocrlf": "false",
            "core.hooksPath": os.devnull,
            "core.fsync": "committed",
            "gc.autoDetach": "false",
        }
        options = [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]
        environment = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
        try:
            done = subprocess.run(
                ["git", "-C", self.path, *options, *arguments],
                env={**environment, "GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=GIT_SECONDS,
            )
        except FileNotFoundError:
            raise Refusal("exports need git, which is not installed") from None
        except subprocess.TimeoutExpired:
            raise Refusal(f"git {arguments[0]} took more than {GIT_SECONDS} seconds") from None
        if done.returncode:
            raise Refusal(f"git {arguments[0]} failed: {one_line(done.stderr)}")
        return done.stdout.strip()
