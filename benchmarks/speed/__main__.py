import argparse
import os
import platform
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import speed
from benchmarks.speed import keeping, load, pages, rigs, searching, syncing
from benchmarks.speed.corpus import Corpus
from benchmarks.speed.figures import FIGURES, HEADING, Figure, Wrong, markdown, write_into
from benchmarks.speed.lab import Lab
from benchmarks.speed.postgres import Postgres
from kb.protocol.errors import Refusal
from thermite.cli.serve import allow_many_sockets

# Those that change the stores most come last.
ROWS = {
    "ingest": keeping.ingest,
    "screening": keeping.screening,
    "search": searching.every_word,
    "ranked": searching.ranked,
    "sync": syncing.sync,
    "ripgrep": searching.over_files,
    "pages": pages.pages,
    "backup": keeping.backup,
    "backfill": keeping.backfill,
    "disk": rigs.disk,
    "brief": rigs.brief,
    "crossing": rigs.crossing,
    "fleet": load.fleet,
    "small": load.small_reports,
}
DATABASES = ["sqlite", "postgres"]
QUICK = {"items": [20_000], "rounds": 1, "seconds": 10}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=speed.__doc__)

    def some_of(choices: list[str]) -> dict[str, Any]:
        def chosen(text: str) -> list[str]:
            if not set(text.split(",")) <= set(choices):
                raise argparse.ArgumentTypeError(f"choose among {','.join(choices)}")
            return [choice for choice in choices if choice in text.split(",")]

        return {"type": chosen, "default": choices, "help": f"some of {','.join(choices)}"}

    add = parser.add_argument
    add("--text", type=Path, required=True, metavar="FOLDER", help="of .txt, .md, .rst and .jsonl files")
    add("--items", type=_sizes, default="100000,1000000", help="the sizes (%(default)s)")
    add("--only", metavar="ROWS", **some_of(list(ROWS)))
    add("--databases", **some_of(DATABASES))
    add("--keep", type=Path, metavar="FOLDER", help="keep the stores here, and use those that are there")
    add("--rounds", type=_positive, default=3, help="how often each query is timed (%(default)s)")
    add("--rigs", type=_positive, default=1000, help="that wait; a fifth as many poll (%(default)s)")
    add("--tries", type=partial(_positive, least=100), default=50_000, help="behind a brief (%(default)s)")
    add("--seconds", type=_positive, default=30, help="of each load (%(default)s)")
    add(
        "--write", type=_page, metavar="PAGE", help="put the tables in this page, such as docs/performance.md"
    )
    add("--seed", type=int, default=0)
    add("--quick", action="store_true", help="20,000 items, one round and shorter loads")
    if parser.parse_args().quick:
        parser.set_defaults(**QUICK)
    return parser.parse_args()


def _positive(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from {least}")
    return int(text)


def _sizes(text: str) -> list[int]:
    return sorted({_positive(size, least=100) for size in text.split(",")})


def _page(text: str) -> Path:
    if not (Path(text).is_file() and FIGURES.search(Path(text).read_text())):
        raise argparse.ArgumentTypeError(f"{text} is not a page with a marked place for the figures")
    return Path(text)


def _measure(options: argparse.Namespace) -> None:
    began, corpus = time.monotonic(), Corpus(options.text, seed=options.seed)
    allow_many_sockets()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="thermite-bench-")))
        scratch.chmod(0o711)  # Postgres may run as another user
        folder = (options.keep or scratch).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        postgres = None
        if "postgres" in options.databases:
            postgres = stack.enter_context(closing(Postgres(folder / "postgres")))
        lab = Lab(
            corpus=corpus,
            sizes=options.items,
            databases=options.databases,
            rounds=options.rounds,
            rigs=options.rigs,
            tries=options.tries,
            seconds=options.seconds,
            folder=folder,
            scratch=scratch,
            postgres=postgres,
        )
        conditions = (
            f"{len(corpus.text) / 1e6:.1f} MB of text, {os.cpu_count()} cores, "
            f"Python {platform.python_version()} and SQLite {sqlite3.sqlite_version}"
        )
        print(f"{conditions}\n{HEADING}", flush=True)
        figures, failed = _run_rows(lab, options.only)
    minutes = (time.monotonic() - began) / 60

    tables = (
        f"These figures are from one run of {minutes:.0f} minutes, with {conditions}.\n\n{markdown(figures)}"
    )
    print(f"\n{tables}")
    if failed:
        raise Wrong(f"these rows failed: {', '.join(failed)}")
    if options.write:
        write_into(options.write, tables)


def _run_rows(lab: Lab, rows: list[str]) -> tuple[list[Figure], list[str]]:
    """The figures, and the rows that failed. Such a row leaves the others to run."""
    figures: list[Figure] = []
    failed = []
    for row in rows:
        start, used = time.monotonic(), sum(os.times()[:4])
        try:
            for figure in ROWS[row](lab):
                figures.append(figure)
                print(figure.line(), flush=True)
        except (Refusal, Wrong) as problem:
            failed.append(row)
            print(f"{row} failed: {problem}", file=sys.stderr)
        took, used = time.monotonic() - start, sum(os.times()[:4]) - used
        print(f"({row} took {took:.0f} s, and {used:.0f} s of processor time besides Postgres's)", flush=True)
    return figures, failed


if __name__ == "__main__":
    try:
        _measure(_options())
    except (Refusal, Wrong) as problem:
        raise SystemExit(str(problem)) from None
