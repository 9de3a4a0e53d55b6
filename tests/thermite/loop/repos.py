"""Real git repositories, apart from the user's own git settings."""

import os
import subprocess
from pathlib import Path

HEADER = "commit\tloss\tstatus\tdescription\n"
IDENTITY = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "loop" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "loop@example.org" for who in ("AUTHOR", "COMMITTER")},
}


class Repo:
    def __init__(self, path: Path):
        self.path = path
        self.said = ""  # what the last commit's hooks printed

    @classmethod
    def new(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *arguments, given=None):
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.path,
            env=os.environ | IDENTITY,
            capture_output=True,
            input=given and given.encode(),
        )
        assert done.returncode == 0, done.stderr.decode()
        self.said = done.stderr.decode()
        return done.stdout.decode().strip()

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files, *options):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", message, *options)
        said, sha = self.said, self.git("rev-parse", "HEAD")
        self.said = said
        return sha

    def log(self, commit, loss, status, description):
        log = self.path / "results.tsv"
        header = "" if log.exists() else HEADER
        with log.open("a") as file:
            file.write(f"{header}{commit[:7]}\t{loss}\t{status}\t{description}\n")
