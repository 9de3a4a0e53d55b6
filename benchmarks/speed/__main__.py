import argparse
import os
import platform
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from benchmarks import speed
from benchmarks.speed import keeping, load, pages, searching, syncing
from benchmarks.speed.corpus import Corpus
from benchmarks.speed.figures import HEADING, Wrong
from benchmarks.speed.lab import Lab
from benchmarks.speed.postgres import Postgres
from kb.protocol.errors import Refusal

# The last two change the stores most, so they come last.
ROWS = {
    "ingest": keeping.ingest,
    "search": searching.every_word,
    "ranked": searching.ranked,
    "sync": syncing.sync,
    "ripgrep": searching.over_files,
    "pages": pages.pages,
    "backup": keeping.backup,
    "backfill": keeping.backfill,
    "load": load.load,
}
DATABASES = ["sqlite", "postgres"]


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
    add(
        "--rigs",
        type=_positive,
        default=200,
        help="that poll under load; a tenth as many report (%(default)s)",
    )
    add("--seconds", type=_positive, default=30, help="of each load (%(default)s)")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def _positive(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from {least}")
    return int(text)


def _sizes(text: str) -> list[int]:
    return sorted({_positive(size, least=100) for size in text.split(",")})


def _measure(options: argparse.Namespace) -> None:
    corpus = Corpus(options.text, seed=options.seed)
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
            seconds=options.seconds,
            folder=folder,
            scratch=scratch,
            postgres=postgres,
        )
        print(
            f"{len(corpus.text) / 1e6:.1f} MB of text; {os.cpu_count()} cores; "
            f"Python {platform.python_version()}; SQLite {sqlite3.sqlite_version}\n{HEADING}",
            flush=True,
        )
        for row in options.only:
            for figure in ROWS[row](lab):
                print(figure.line(), flush=True)


if __name__ == "__main__":
    try:
        _measure(_options())
    except (Refusal, Wrong) as problem:
        raise SystemExit(str(problem)) from None
