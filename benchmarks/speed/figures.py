"""Taking times, and printing each figure beside its baseline."""

import math
import os
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Name = TypeVar("Name")
Made = TypeVar("Made")

HEADING = (
    f"{'  database':<11}{'items':>10}{'product':>15}{'baseline':>15}{'ratio':>8}{'reach':>7}{'load':>12}"
)

# The tables of docs/performance.md.
PLAIN, TENTH, FLEET = "Reports, search and sync", "Against a store of a tenth the size", "Rigs and fleets"
FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
NO_DATABASE = "-"
_NAMES = {"sqlite": "on SQLite, ", "postgres": "on Postgres, ", NO_DATABASE: ""}


class Wrong(Exception):
    """The product did not do the work that was timed."""


@dataclass(frozen=True)
class Figure:
    work: str
    database: str
    items: int
    unit: str
    product: float
    baseline: float | None = None
    reach: float | None = None  # the most that product / baseline should be, or with no baseline the product
    note: str = ""  # a sentence, without its capital and its full stop
    table: str = PLAIN
    higher_is_better: bool = False  # then `reach` is the least

    @property
    def score(self) -> float:
        return self.product / self.baseline if self.baseline else self.product

    @property
    def verdict(self) -> str:
        if not self.reach:
            return ""
        holds = self.score >= self.reach if self.higher_is_better else self.score <= self.reach
        return "holds" if holds else "MISS"

    def line(self) -> str:
        baseline, ratio = (self._amount(self.baseline), f"{self.score:.3f}") if self.baseline else ("", "")
        return (
            f"{self.work}\n  {self.database:<9}{self.items:>10,}{self._amount(self.product):>15}"
            f"{baseline:>15}{ratio:>8}{self.reach or '':>7} {self.verdict:<6}"
            f"{os.getloadavg()[0]:>5.1f}  {self.note}"
        ).rstrip()

    def cell(self) -> str:
        text = self._amount(self.product)
        if self.baseline:
            text += f" / {self._amount(self.baseline)} = {_rounded(self.score)}"
        return f"{text} (missed)" if self.verdict == "MISS" else text

    def target(self) -> str:
        if not self.reach:
            return ""
        bound = f"{'≥' if self.higher_is_better else '≤'} {self.reach}"
        return bound if self.baseline else f"{bound} {self.unit}"

    def _amount(self, value: float) -> str:
        return f"{_rounded(value)} {self.unit}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}".rstrip(".")


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def markdown(figures: Sequence[Figure]) -> str:
    """The figures as the tables of docs/performance.md, each followed by its notes."""
    lines = []
    for table in (PLAIN, TENTH, FLEET):
        rows: dict[tuple[str, int], dict[str, Figure]] = {}
        for figure in figures:
            if figure.table == table:
                rows.setdefault((figure.work, figure.items), {})[figure.database] = figure
        if not rows:
            continue
        lines += [f"## {table}", "", "| Measurement | Items | SQLite | Postgres | Aim |", "| --- " * 5 + "|"]
        notes = []
        for (work, items), row in rows.items():
            first, name = next(iter(row.values())), _capitalised(work)
            # Work that uses no database of control's has one figure, in the first column.
            cells = [row.get("sqlite", row.get(NO_DATABASE)), row.get("postgres")]
            texts = [name, f"{items:,}", *(one.cell() if one else "" for one in cells), first.target()]
            lines.append(f"| {' | '.join(texts)} |")
            said = [_capitalised(f"{_NAMES[one.database]}{one.note}.") for one in row.values() if one.note]
            notes += [f"- **{name.partition(', against')[0]}.** {' '.join(said)}"] if said else []
        lines += ["", *notes, ""] if notes else [""]
    return "\n".join(lines)


def write_into(page: Path, tables: str) -> None:
    page.write_text(FIGURES.sub(lambda _: f"\n{tables}\n", page.read_text()))


def timed(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def in_turns(timings: Mapping[Name, Callable[[], float]], *, rounds: int) -> dict[Name, float]:
    """The median of each timing, in milliseconds. They take turns, so that a busy machine slows all alike."""
    taken = [[timing() for timing in timings.values()] for _ in range(rounds)]
    medians = (1000 * statistics.median(seconds) for seconds in zip(*taken, strict=True))
    return dict(zip(timings, medians, strict=True))


def in_parallel(work: Callable[[Name], Made], given: Iterable[Name], *, threads: int = 4) -> list[Made]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, given))


def p95(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(0.95 * len(ordered)) - 1]
