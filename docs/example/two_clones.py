"""Two clones of one repository each run a plain git loop. The second starts from what the first learned.

A model would think up the ideas and edit the code. Here they come from lists. It needs a running control.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

Idea = tuple[str, str, str]  # a commit's message, a text in packer.py, and what replaces it

FIRST: list[Idea] = [
    ("Compress faster", "level: int = 6", "level: int = 1"),
    ("Store differences between rows", "differences: bool = False", "differences: bool = True"),
    ("Shrink the window", "window_bits: int = 15", "window_bits: int = 9"),
    ("Round the readings", "rounded: bool = False", "rounded: bool = True"),
    ("Store the table by column", "by_column: bool = False", "by_column: bool = True"),
    ("Only look for runs of one byte", "zlib.Z_DEFAULT_STRATEGY", "zlib.Z_RLE"),
]
# Its messages share no wording with the first's: the diffs are what is recognised.
SECOND: list[Idea] = [
    ("try RLE", "zlib.Z_DEFAULT_STRATEGY", "zlib.Z_RLE"),
    ("a cheaper search", "level: int = 6", "level: int = 1"),
    ("less history", "window_bits: int = 15", "window_bits: int = 9"),
    ("quantise", "rounded: bool = False", "rounded: bool = True"),
    ("maximum effort", "level: int = 6", "level: int = 9"),
]
# The first clone has no time for it. The second knows the edit only once it has read the lesson.
LESSON = "zlib has little left to give: LZMA should pack these columns better."
FROM_THE_LESSON: Idea = ("switch to LZMA", "lzma: bool = False", "lzma: bool = True")
THERMITE = (sys.executable, "-m", "thermite")
GIT = ("git", "-c", "user.name=loop", "-c", "user.email=loop@example.org", "-c", "commit.gpgSign=false")


def run(folder: Path, *command: str) -> str:
    """All that it printed."""
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout.strip()


def measure(clone: Path, description: str, *, best: int | None) -> int | None:
    """Runs the experiment and logs its row. Gives the packed size, if it is to be kept."""
    done = subprocess.run([sys.executable, "packer.py"], cwd=clone, capture_output=True, text=True)
    size = 0 if done.returncode else int(done.stdout)
    status = "crash" if done.returncode else "keep" if best is None or size < best else "discard"
    with (clone / "results.tsv").open("a") as log:
        print(run(clone, *GIT, "rev-parse", "--short", "HEAD"), size, status, description, sep="\t", file=log)
    print(f"  {status:8} {description}")
    return size if status == "keep" else None


def edits(clone: Path, ideas: list[Idea]) -> Iterator[str]:
    """Makes each change in turn, and gives its commit's message. Other runs' wins come first."""
    if "LZMA" in run(clone, *THERMITE, "brief").partition("Lessons:")[2]:
        print(f"  read     {LESSON}")
        ideas = [*ideas, FROM_THE_LESSON]
    for suggestion in json.loads(run(clone, *THERMITE, "next", "--json"))["next"]:
        if suggestion["kind"] == "port":
            run(clone, *THERMITE, "port", *map(str, suggestion["port"]))
            yield f"port {suggestion['title']}"
    code = clone / "packer.py"
    for message, old, new in ideas:
        code.write_text(code.read_text().replace(old, new))
        yield message


def night(clone: Path, campaign: str, ideas: list[Idea], lesson: str = "") -> str:
    print(clone.name)
    run(clone, *THERMITE, "attach", "--campaign", campaign, "--direction", "lower")
    (clone / "results.tsv").write_text("commit\tbytes\tstatus\tdescription\n")
    first = best = measure(clone, "baseline", best=None)
    experiments = 0
    for message in edits(clone, ideas):
        said = run(clone, *GIT, "commit", "--quiet", "--all", "--message", message)
        if "Action: skip" in said:
            print(f"  skipped  {message}\n{'':11}{said.splitlines()[0]}")
        else:
            experiments += 1
            if size := measure(clone, message, best=best):
                best = size
                continue
        run(clone, *GIT, "reset", "--hard", "HEAD~")
    if lesson:
        run(clone, *THERMITE, "note", "--kind", "lesson", lesson)
    run(clone, *THERMITE, "detach")  # the clones are temporary
    return f"{clone.name}: {experiments} experiments, {first:,} to {best:,} bytes"


def main(campaign: str, folder: Path) -> None:
    origin = folder / "origin"
    origin.mkdir()
    shutil.copy(Path(__file__).with_name("packer.py"), origin)
    run(origin, *GIT, "init")
    run(origin, *GIT, "add", ".")
    run(origin, *GIT, "commit", "--message", "Pack a table of readings")
    summaries = []
    for name, ideas, lesson in (("first", FIRST, LESSON), ("second", SECOND, "")):
        run(folder, *GIT, "clone", "origin", name)
        summaries.append(night(folder / name, campaign, ideas, lesson))
    print(*summaries, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaign", default="pack-table", help="a new name starts with no past research")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args().campaign, Path(temporary))
