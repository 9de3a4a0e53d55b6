"""Times what `thermite attach` adds to a commit, with a control of its own on this machine.

python -m benchmarks.commit_hook [ROWS]
"""

import contextlib
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.programs import Control

ROUNDS, FROZEN_ROUNDS = 30, 5
SETTINGS = 50
GIT = ("git", "-c", "user.name=loop", "-c", "user.email=loop@example.org", "-c", "commit.gpgSign=false")


class Timed(NamedTuple):
    seconds: float
    gave_up: bool  # the hook stopped waiting for control, so its time is too short


def run(folder: Path, *command: str) -> Timed:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return Timed(time.perf_counter() - start, b"not checked" in done.stderr)


def write_code(repo: Path, number: int) -> str:
    """Changes one setting, and gives the change in words."""
    values = {f"SETTING_{index}": 0 for index in range(SETTINGS)} | {f"SETTING_{number % SETTINGS}": number}
    (repo / "train.py").write_text("".join(f"{name} = {value}\n" for name, value in values.items()))
    return f"SETTING_{number % SETTINGS} 0 -> {number}"


def new_repo(repo: Path, rows: int) -> Path:
    repo.mkdir()
    earlier = [f"{number:07x}\t2.5\tdiscard\t{write_code(repo, number)}\n" for number in range(1, rows)]
    (repo / "results.tsv").write_text(
        "".join(["commit\tloss\tstatus\tdescription\n", "-\t2\tkeep\tbaseline\n", *earlier])
    )
    write_code(repo, 0)
    for arguments in (["init"], ["add", "train.py"], ["commit", "-m", "start"]):
        run(repo, *GIT, *arguments)
    return repo


def experiment(repo: Path, number: int) -> Timed:
    """One round of a loop. Gives how long its commit took."""
    message = write_code(repo, number)
    took = run(repo, *GIT, "commit", "-am", message)
    commit = subprocess.check_output([*GIT, "rev-parse", "--short", "HEAD"], cwd=repo, text=True).strip()
    with (repo / "results.tsv").open("a") as log:
        log.write(f"{commit}\t2.5\tdiscard\t{message}\n")
    run(repo, *GIT, "reset", "--hard", "HEAD~")
    return took


def added(plain: Path, attached: Path, number: int) -> Timed:
    hooked = experiment(attached, number)
    return hooked._replace(seconds=hooked.seconds - experiment(plain, number).seconds)


def huge_commit(repo: Path, files: int) -> str:
    """Git's own work on it takes seconds, so the hook is run and timed apart."""
    (repo / "data").mkdir()
    for number in range(files):
        (repo / f"data/{number}.txt").write_text(os.urandom(45_000_000 // files).hex("\n", 40))
    run(repo, *GIT, "add", "data")
    run(repo, *GIT, "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "commit", "-m", "add data")
    hook = run(repo, ".git/hooks/post-commit")
    run(repo, *GIT, "reset", "--hard", "HEAD~")
    return f"{hook.seconds:.2f} s{', with no answer in time' if hook.gave_up else ''}"


def main(folder: Path, rows: int) -> None:
    plain, attached = new_repo(folder / "plain", rows), new_repo(folder / "attached", rows)
    settings = {"THERMITE_CONTROL_DIR": str(folder / "control"), "THERMITE_EMBEDDING_MODEL": ""}
    with contextlib.closing(Control(settings)) as control:
        os.environ.update(CONTROL_URL=control.url, THERMITE_TOKEN=control.token)
        run(attached, sys.executable, "-m", "thermite", "attach", "--campaign", "bench")
        # With no pause the hook also has to send the last row, which the watcher has not seen yet.
        for label, pause, first in (("a second after a row", 1, 1), ("at once after a row", 0, 1 + ROUNDS)):
            starts, hooks = [], []
            for number in range(first, first + ROUNDS):
                time.sleep(pause)
                starts.append(run(folder, sys.executable, "-c", ""))
                hooks.append(added(plain, attached, number))
            bare, hook = (statistics.median(one.seconds for one in times) for times in (starts, hooks))
            print(f"{label}: {hook * 1000:.0f} ms, bare Python {bare * 1000:.0f} ms, ratio {hook / bare:.1f}")
            print(f"  control answered {sum(not one.gave_up for one in hooks)} of {ROUNDS} in time")
        for label, files in (("one file", 1), ("9,000 files", 9000)):
            print(f"a commit of 90 MB in {label}: {huge_commit(attached, files)}")
        control.send_signal(signal.SIGSTOP)
        try:
            longest = max(added(plain, attached, 1000 + n).seconds for n in range(FROZEN_ROUNDS))
        finally:
            control.send_signal(signal.SIGCONT)
        print(f"control frozen: at most {longest:.2f} s")
        run(attached, sys.executable, "-m", "thermite", "detach")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), rows=int(sys.argv[1]) if sys.argv[1:] else 200)
