"""The rows on search. The product is timed as a call, like the baselines, and again over HTTP."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

from benchmarks.speed import questions
from benchmarks.speed.baselines import ripgrep
from benchmarks.speed.corpus import Json
from benchmarks.speed.figures import NO_DATABASE, Figure, Wrong, in_turns, p95, timed
from benchmarks.speed.lab import Lab, Setup
from benchmarks.speed.programs import Asker, Control
from benchmarks.speed.questions import Question
from kb.engine.search import matches


class Mode(NamedTuple):
    name: str
    work: str
    baseline: str
    limit: int
    reach: float
    is_right: Callable[[Question, list[Json], int], bool]  # given how many items the baseline found


def every_word(lab: Lab) -> Iterator[Figure]:
    mode = Mode("words", "every-word search", "`LIKE`", limit=100, reach=0.1, is_right=_check_every_word)
    asked = questions.with_and_without_filters(lab.corpus)
    for size in lab.sizes:
        with lab.table(size) as table:
            yield from _compare(lab, size, mode, asked, baseline=table.like)


def ranked(lab: Lab) -> Iterator[Figure]:
    mode = Mode("ranked", "ranked search", "FTS5's `bm25()`", limit=20, reach=2, is_right=_check_ranked)
    asked = questions.unfiltered(lab.corpus)
    for size in lab.sizes:
        with lab.table(size) as table:
            table.index_words()
            yield from _compare(lab, size, mode, asked, baseline=table.bm25)


def over_files(lab: Lab) -> Iterator[Figure]:
    """One word of each sort. ripgrep reads every file whatever the word, so more would say nothing new."""
    if not shutil.which("rg"):
        print("ripgrep is left out: rg is not installed")
        return
    words = [question.words[0] for question in questions.unfiltered(lab.corpus)[:: questions.EACH]]
    for size in lab.sizes:
        folder = lab.files(size)
        median = 1000 * statistics.median(timed(ripgrep, word, folder) for word in words)
        yield Figure("ripgrep for one word over a rig's files, median", NO_DATABASE, size, "ms", median)


def _compare(
    lab: Lab,
    size: int,
    mode: Mode,
    asked: list[Question],
    *,
    baseline: Callable[[Question, int], list[object]],
) -> Iterator[Figure]:
    def over_http(control: Control, question: Question) -> list[Json]:
        return control.owner.get("/v1/kb/search", **question.params, limit=mode.limit, mode=mode.name)[
            "items"
        ]

    def as_a_call(asker: Asker, question: Question) -> float:
        filters = {name: [value] for name, value in question.filters.items()}
        return asker.seconds_for(question.params | filters | {"limit": mode.limit, "mode": mode.name})

    with ExitStack() as stack:
        setups = [Setup(database, size) for database in lab.databases]
        controls = dict(zip(setups, stack.enter_context(lab.serve_all(setups)), strict=True))
        askers = {setup: stack.enter_context(closing(Asker(lab.settings(setup)))) for setup in setups}
        # A word that no item has makes a process read the whole index into memory.
        absent = next(question for question in asked if question.sort == "absent")
        first = {setup: as_a_call(asker, absent) for setup, asker in askers.items()}
        for control in controls.values():
            over_http(control, absent)

        taken = []
        for question in asked:
            expected = len(baseline(question, mode.limit))
            timings: dict[object, Callable[[], float]] = {
                "baseline": partial(timed, baseline, question, mode.limit)
            }
            for setup in setups:
                if not mode.is_right(question, over_http(controls[setup], question), expected):
                    raise Wrong(
                        f"on {setup.database}, the answer to {question} falls short of the baseline's"
                    )
                timings[setup, "call"] = partial(as_a_call, askers[setup], question)
                timings[setup, "http"] = partial(timed, over_http, controls[setup], question)
            taken.append(in_turns(timings, rounds=lab.rounds))

        plain = [times["baseline"] for times in taken]
        for setup in setups:
            call, http = ([times[setup, way] for times in taken] for way in ("call", "http"))
            note = (
                f"the median is {statistics.median(call):.1f} ms against {statistics.median(plain):.1f} ms, "
                f"and a process's first search takes {1000 * first[setup]:,.0f} ms"
            )
            work = f"{mode.work} at p95, against {mode.baseline}"
            yield Figure(work, *setup, "ms", p95(call), p95(plain), mode.reach, note)
            work = f"{mode.work} over HTTP at p95, against {mode.baseline}"
            yield Figure(work, *setup, "ms", p95(http), p95(plain))


def _check_every_word(question: Question, items: list[Json], expected: int) -> bool:
    """It may find more than LIKE, which folds only ASCII."""
    query = question.params["q"]
    return len(items) >= expected and all(
        matches(query, title=item["title"], body=item["body"]) for item in items
    )


def _check_ranked(question: Question, items: list[Json], expected: int) -> bool:
    """The two split and stem words differently, so only a common word is sure to be found by both."""
    return question.sort != "common" or len(items) >= expected
