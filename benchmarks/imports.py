"""Times a whole import, and a row appended to a followed log, at two lengths of log.

python -m benchmarks.imports [SHORT LONG]
"""

import contextlib
import io
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.speed.figures import Wrong, timed
from benchmarks.speed.programs import Control
from thermite.cli import remote
from thermite.cli.imports import Follower, Sender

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


def measure(folder: Path, length: int) -> dict[str, float]:
    """In an empty control, with the code that `thermite import --follow` runs."""
    log, coming = folder / "results.tsv", rows()
    settings = {"THERMITE_CONTROL_DIR": str(folder / "control"), "THERMITE_EMBEDDING_MODEL": ""}
    with contextlib.closing(Control(settings)) as control, contextlib.redirect_stdout(io.StringIO()):
        os.environ.update(CONTROL_URL=control.url, THERMITE_TOKEN=control.token)
        remote.control.cache_clear()
        follower = Follower(log, Sender({"campaign": "bench", "follow": "true"}), as_json=False)
        log.write_text(HEADER + "".join(islice(coming, length - APPENDED)))
        start = control.cpu_seconds()
        whole = timed(follower.poll)
        imported, appended = control.cpu_seconds(), []
        for row in islice(coming, APPENDED):
            with log.open("a") as file:
                file.write(row)
            appended.append(timed(follower.poll))
        end = control.cpu_seconds()
        if control.items() != 2 * length + 1:
            raise Wrong(f"{length} rows made {control.items()} items")
    return {
        "import, ms a row": 1000 * whole / length,
        "import, ms of control's processor a row": 1000 * (imported - start) / length,
        "appended row, median ms": 1000 * statistics.median(appended),
        "appended row, ms of control's processor": 1000 * (end - imported) / APPENDED,
    }


def main(lengths: list[int]) -> None:
    figures = []
    for length in lengths:
        with tempfile.TemporaryDirectory() as temporary:
            figures.append(measure(Path(temporary), length))
    short, long = figures
    for name in short:
        print(
            f"{name}: {short[name]:.2f} at {lengths[0]:,} rows, {long[name]:.2f} at {lengths[1]:,}, "
            f"ratio {long[name] / short[name]:.2f}"
        )


if __name__ == "__main__":
    main([int(length) for length in sys.argv[1:3]] or [5_000, 50_000])
