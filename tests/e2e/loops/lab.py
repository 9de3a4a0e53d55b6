"""Real git loops, attached to a real control."""

import contextlib
import json
import re

from typer.testing import CliRunner

from tests.e2e.control import wait_for
from tests.thermite.loop.repos import Repo
from thermite.cli.main import app

TRAIN = "MATRIX_LR = 0.04\nDEPTH = 8\n\n\ndef step(x):\n    return relu(x)\n"


class Clone(Repo):
    def thermite(self, *arguments):
        with contextlib.chdir(self.path):
            return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    def json(self, *arguments):
        return json.loads(self.thermite(*arguments, "--json"))

    def edit(self, old, new):
        return {"train.py": (self.path / "train.py").read_text().replace(old, new)}

    def attempt(self, message, old, new, loss):
        """One whole experiment that fails."""
        commit = self.commit(message, self.edit(old, new))
        self.log(commit, loss, "discard", message)
        self.git("reset", "-q", "--hard", "HEAD~")


class Lab:
    """A campaign of its own on the shared control."""

    def __init__(self, control, folder):
        self.control, self.folder = control, folder
        self.campaign = re.sub(r"[^a-z0-9]", "-", folder.name)

    def clone(self, name="gpu 1", *options, attach=True):
        clone = Clone.new(self.folder / name)
        clone.log(clone.commit("start", {"train.py": TRAIN}), 2.0, "keep", "baseline")
        if attach:
            self.attach(clone, *options)
        return clone

    def attach(self, clone, *options):
        return clone.thermite("attach", "--campaign", self.campaign, *options)

    def attempts(self, count):
        def arrived():
            found = self.control.owner.get("/v1/kb/items", campaign=self.campaign, kind="attempt")["items"]
            return len(found) >= count and found

        found = wait_for(arrived, f"{count} rows", seconds=30)
        assert len(found) == count, [(item["run"], item["title"]) for item in found]
        return {item["title"]: self.control.owner.get(f"/v1/kb/items/{item['id']}") for item in found}


def changes(attempt):
    return {change["setting"]: change["after"] for change in attempt["changes"]}
