"""Times `index` against a plain Python read of the same notes: python -m benchmarks.workspace"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from thermite.workspace import read_workspace

HEADS = [
    "summary: {summary}\ntags: [{a}, {b}, {c}]\nsources: [docs/{a}.md, https://example.com/{b}, <user>]",
    "summary: {summary}: see #4\ntags:\n  - {a}\n  - {b}\n  - {c}\nsources:\n  - <user>",
    'summary: "{summary}"\ntags: ["{a}", "{b}", "{c}"]\nsources: [https://example.com/?q={b}&n=1]',
]


def write_notes(directory: Path, count: int) -> None:
    """Notes of 0.3 to 2.5 kB. A third each have plain, block-style and quoted heads."""
    chance = random.Random(0)
    words = [f"topic-{number}" for number in range(300)]
    directory.mkdir()
    for number in range(count):
        a, b, c = chance.sample(words, 3)
        head = HEADS[number % len(HEADS)].format(summary=" ".join(chance.sample(words, 6)), a=a, b=b, c=c)
        body = " ".join(chance.choices(words, k=chance.randint(10, 240)))
        (directory / f"note-{number}.md").write_text(f"---\n{head}\nupdated: 2025-01-01\n---\n\n{body}\n")


def measure(count: int, rounds: int) -> dict[str, float]:
    """Median processor seconds. The actions take turns, so that a busy machine slows them alike."""
    with tempfile.TemporaryDirectory() as folder:
        instance = Path(folder)
        directory = instance / "knowledge"
        write_notes(directory, count)
        if (indexed := read_workspace(instance=instance).header()["notes"]) != count:
            raise SystemExit(f"index read {indexed} of {count} notes")
        actions: dict[str, Callable[[], object]] = {
            "plain read": lambda: [file.read_text(encoding="utf-8") for file in directory.iterdir()],
            "bytes only": lambda: [file.read_bytes() for file in directory.iterdir()],
            "index": lambda: read_workspace(instance=instance).header(),
            "index TAG TAG": lambda: [
                note.as_json() for note in read_workspace(instance=instance).tagged(["topic-1", "topic-2"])
            ],
        }
        seconds: dict[str, list[float]] = {name: [] for name in actions}
        for _ in range(rounds):
            for name, action in actions.items():
                start = time.process_time()
                action()
                seconds[name].append(time.process_time() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for count in options.notes:
        medians = measure(count, options.rounds)
        for name, seconds in medians.items():
            each, ratio = seconds / count * 1e6, seconds / medians["plain read"]
            print(f"{count:>7,} notes  {name:<14} {each:5.1f} µs a note  {ratio:4.1f} x the plain read")


if __name__ == "__main__":
    main()
