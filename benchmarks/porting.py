"""How many of a repository's diffs port onto its other commits, beside `git apply`.

    python -m benchmarks.porting REPOSITORY [--file train.py] [--most 100]

A try is a commit that changes only that file's code. One that was dropped or reverted is ported onto the
commits 3, 10 and 30 changes later. Every try is also ported onto those 3, 10 and 30 changes earlier, as on a
machine that lacks another's wins. `git apply --3way` has the try's own commits here, which another clone
would lack. It would then do no better than `git apply`.
"""

import argparse
import contextlib
import functools
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from kb.changes.diffs import files_in
from kb.changes.diffs.files import syntax_of
from kb.changes.diffs.patches import code_of, work_in
from thermite.cli.porting import STEPS_BEHIND
from thermite.loop import git
from thermite.loop.diffing import diff_between
from thermite.loop.porting import NotPorted, port

DISTANCES = (3, 10, 30)
COLUMNS = ("pairs", "apply", "3way", "port", "only 3way", "other code", "3way broke", "port broke")


class History:
    """The commits that change one file."""

    def __init__(self, repo: Path, file: str) -> None:
        said = git.run(repo, "log", "--all", "--topo-order", "--parents", "--format=%H %P", "--", file)
        self.parents = {sha: rest[0] for sha, *rest in map(str.split, said.splitlines()) if rest}
        self.next: dict[str, str] = {}  # the child that leads furthest
        heights: defaultdict[str, int] = defaultdict(int)
        for sha, parent in self.parents.items():
            if heights[sha] + 1 > heights[parent]:
                heights[parent], self.next[parent] = heights[sha] + 1, sha
        asked = "".join(f"{sha}:{file}\n" for sha in heights)
        blobs = git.run(repo, "cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
        self.blobs = dict(zip(heights, blobs, strict=True))

    def steps_before(self, sha: str) -> list[str]:
        steps = [sha]
        while self.parents[steps[-1]] in self.parents and len(steps) <= STEPS_BEHIND:
            steps.append(self.parents[steps[-1]])
        return steps[1:]

    def targets(self, sha: str) -> Iterator[tuple[str, str]]:
        base = self.parents[sha]
        for way, steps in (("later", self.next), ("earlier", self.parents)):
            line = [base]
            while line[-1] in steps and len(line) <= max(DISTANCES):
                line.append(steps[line[-1]])
            for distance in (distance for distance in DISTANCES if distance < len(line)):
                is_reverted = self.blobs[base] in (self.blobs[one] for one in line[1 : distance + 1])
                if sha not in line or is_reverted:
                    yield f"{distance:>2} {way}", line[distance]


def outcomes(tree: Path, file: str, diff: str, target: str, earlier: list[dict[str, str]]) -> list[str]:
    results: dict[str, str] = {}
    git.run(tree, "checkout", "--force", "--detach", target)
    before = (tree / file).read_text()
    with contextlib.suppress(NotPorted):
        port(root=tree, items=[{"diff": diff}], steps_before=lambda item: earlier)
        results["port"] = (tree / file).read_text()
    for name, options in (("apply", ["--check"]), ("3way", ["--3way"])):
        git.run(tree, "checkout", "--force", "--detach", target)
        with contextlib.suppress(git.GitError):
            git.run(tree, "apply", *options, given=diff)
            results[name] = (tree / file).read_text()
    if {results[way] for way in ("port", "3way") if way in results} == {before}:
        return []  # the target has the change
    found = ["pairs", *results]
    found += [
        f"{way} broke" for way in ("3way", "port") if way in results and faults(results[way]) - faults(before)
    ]
    if "3way" in results and code(results.get("port", ""), file) != code(results["3way"], file):
        found.append("other code" if "port" in results else "only 3way")
    return found


def code(text: str, file: str) -> list[str]:
    return [line for line in (code_of(line, syntax_of(file)) for line in text.split("\n")) if line]


def faults(text: str) -> set[str]:
    """Python's syntax errors and undefined names, by ruff."""
    ruff = [str(Path(sys.executable).with_name("ruff")), "check", "--isolated", "--select=F821", "-q"]
    said = subprocess.run([*ruff, "--output-format=concise", "-"], input=text, capture_output=True, text=True)
    return {line.partition(" ")[2] for line in said.stdout.splitlines()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--file", default="train.py", help="the file that the experiments change")
    parser.add_argument("--most", type=int, default=100, help="how many tries to draw")
    parser.add_argument("--list", action="store_true", help="print each pair's outcome")
    asked = parser.parse_args()
    repo, history = asked.repository.resolve(), History(asked.repository, asked.file)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    tries, diff_of = 0, functools.cache(lambda sha: diff_between(repo, f"{sha}^", sha))
    with tempfile.TemporaryDirectory() as folder:
        git.run(tree := Path(folder), "clone", "--shared", "--no-checkout", str(repo), ".")
        git.run(tree, "sparse-checkout", "set", "--no-cone", f"/{asked.file}")
        for sha in random.Random(1).sample(sorted(history.parents), len(history.parents)):
            diff = diff_of(sha)
            if [patch.path for patch in work_in(diff) if not patch.is_new] != [asked.file]:
                continue
            diff = "".join(file.text for file in files_in(diff) if file.path == asked.file)
            earlier = [{"id": step, "diff": diff_of(step)} for step in history.steps_before(sha)]
            for row, target in history.targets(sha):
                has_file = " " not in history.blobs[target]
                found = outcomes(tree, asked.file, diff, target, earlier) if has_file else []
                for name in (row, "all"):
                    counts[name].update(found)
                if asked.list:
                    print(sha[:9], target[:9], row, found)
            if (tries := tries + 1) == asked.most:
                break
    print(f"{tries} tries\n{'':<11}", *(f"{name:>11}" for name in COLUMNS))
    for row, count in sorted(counts.items(), key=lambda pair: pair[0].split()[::-1]):
        print(f"{row:<11}", *(f"{count[name]:>11}" for name in COLUMNS))


if __name__ == "__main__":
    main()
