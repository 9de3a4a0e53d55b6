"""Times a whole import, and a new row of a followed log and of an attached loop, at two lengths of log.

python -m benchmarks.imports [SHORT LONG]
"""

import contextlib
import io
import os
import random
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path

from benchmarks.commit_hook import GIT, new_repo, run, write_code
from benchmarks.speed.figures import Wrong, timed
from benchmarks.speed.programs import Control
from thermite.cli import remote
from thermite.cli.imports import FollowedLog, Sender
from thermite.loop import delivery, experiments, git
from thermite.loop.state import Loop, LoopSettings

APPENDED = 30
HEADER = "commit\tval_loss\tmemory_gb\tstatus\tdescription\n"


def rows() -> Iterator[str]:
    chance, best = random.Random(1), 2.0
    yield f"a000000\t{best}\t4.1\tkeep\tbaseline\n"
    for number in count(1):
        value = best * chance.uniform(0.9999, 1.001)
        status, best = ("keep", value) if value < best else ("discard", best)
        change = f"SETTING_{chance.randrange(50)} {chance.randrange(100)} -> {chance.randrange(100)}"
        yield f"a{number:06x}\t{value:.7f}\t4.1\t{status}\t{change}\n"


class Lab:
    """An empty control, with a log that is followed and a loop that is attached."""

    def __init__(self, folder: Path, control: Control, length: int) -> None:
        self.control, self.figures = control, defaultdict[str, list[float]](list)
        self.log, self.coming = folder / "results.tsv", rows()
        self.log.write_text(HEADER + "".join(islice(self.coming, length - APPENDED)))
        self.follower = FollowedLog(
            self.log, Sender({"campaign": "followed", "follow": "true"}), as_json=False
        )
        self.connect()
        self.figures["a whole import, for each row"].append(timed(self.follower.poll) / length)

        self.loop = Loop.at(new_repo(folder / "loop", 1))
        shutil.copy(self.log, self.loop.root)
        self.loop.store_settings(self.loop.folder, LoopSettings(control.url, control.token, "attached"))
        delivery.deliver(self.loop)

    def connect(self) -> None:
        os.environ.update(CONTROL_URL=self.control.url, THERMITE_TOKEN=self.control.token)
        remote.control.cache_clear()
        remote.control().get("/v1/health")

    def add_row(self, number: int) -> None:
        """No hook or watcher runs, so that their work can be timed here."""
        row, loop = next(self.coming), self.loop
        self.connect()
        with self.log.open("a") as file:
            file.write(row)
        self.figures["a followed log's row"].append(timed(self.follower.poll))

        run(loop.root, *GIT, "commit", "-am", write_code(loop.root, number))
        took = timed(lambda: (experiments.note_commit(loop), delivery.deliver(loop)))
        self.figures["an attached loop's commit, until control knows"].append(took)
        with (loop.root / "results.tsv").open("a") as file:
            file.write(f"{git.head(loop.root)}{row[7:]}")
        self.figures["an attached loop's row"].append(timed(lambda: delivery.deliver(loop)))


def main(lengths: list[int]) -> None:
    """The two lengths take turns, so that a change in the machine's speed affects both."""
    with contextlib.ExitStack() as stack, contextlib.redirect_stdout(io.StringIO()):
        labs = []
        for length in lengths:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = {"THERMITE_CONTROL_DIR": str(folder / "control"), "THERMITE_EMBEDDING_MODEL": ""}
            labs.append(Lab(folder, stack.enter_context(contextlib.closing(Control(settings))), length))
        for number, lab in product(range(1, APPENDED + 1), labs):
            lab.add_row(number)
        for length, lab in zip(lengths, labs, strict=True):
            if lab.control.items() != 2 * (2 * length + 1):
                raise Wrong(f"two logs of {length} rows made {lab.control.items()} items")
    for name in labs[0].figures:
        short, long = (1000 * statistics.median(lab.figures[name]) for lab in labs)
        print(
            f"{name}: {short:.2f} ms at {lengths[0]:,} rows, {long:.2f} ms at {lengths[1]:,}, "
            f"ratio {long / short:.2f}"
        )


if __name__ == "__main__":
    main([int(length) for length in sys.argv[1:3]] or [2_000, 20_000])
