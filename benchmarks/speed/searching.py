"""The rows on search. The product answers over HTTP; the baselines are called in this process."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks.speed import questions
from benchmarks.speed.baselines import Table, ripgrep
from benchmarks.speed.corpus import Json
from benchmarks.speed.figures import Figure, Wrong, in_turns, p95, timed
from benchmarks.speed.lab import Lab, Store
from benchmarks.speed.programs import Control
from benchmarks.speed.questions import Question
from kb.protocol.search import matches

NEWEST = 100
BEST = 20


def every_word(lab: Lab) -> Iterator[Figure]:
    asked = questions.with_and_without_filters(lab.corpus)
    for size in lab.sizes:
        with _served(lab, size) as (table, controls):
            yield from _compare(
                "every-word search, p95",
                asked,
                controls,
                product=lambda control, question: _search(control, question, limit=NEWEST),
                baseline=lambda question: table.like(question.words, question.filters, limit=NEWEST),
                check=_check_every_word,
                reach=0.1,
                rounds=lab.rounds,
            )


def ranked(lab: Lab) -> Iterator[Figure]:
    asked = questions.unfiltered(lab.corpus)
    for size in lab.sizes:
        with _served(lab, size) as (table, controls):
            table.index_words()
            yield from _compare(
                "ranked search, p95",
                asked,
                controls,
                product=lambda control, question: _search(control, question, limit=BEST, mode="ranked"),
                baseline=lambda question: table.bm25(question.words, limit=BEST),
                check=_check_ranked,
                reach=2,
                rounds=lab.rounds,
            )


def over_files(lab: Lab) -> Iterator[Figure]:
    """One word of each sort. ripgrep reads every file whatever the word, so more would say nothing new."""
    if not shutil.which("rg"):
        print("ripgrep is left out: rg is not installed")
        return
    words = [question.words[0] for question in questions.unfiltered(lab.corpus)[:: questions.EACH]]
    for size in lab.sizes:
        folder = lab.files(size)
        median = 1000 * statistics.median(timed(ripgrep, word, folder) for word in words)
        yield Figure("ripgrep, median", "files", size, "ms", median)


@contextmanager
def _served(lab: Lab, size: int) -> Iterator[tuple[Table, dict[Store, Control]]]:
    with ExitStack() as stack:
        stores = [store for store in lab.stores() if store.items == size]
        yield (
            stack.enter_context(lab.table(size)),
            {store: stack.enter_context(lab.serve(store)) for store in stores},
        )


def _search(control: Control, question: Question, *, limit: int, mode: str = "words") -> list[Json]:
    return control.owner.get("/v1/kb/search", **question.params, limit=limit, mode=mode)["items"]


def _compare(
    work: str,
    asked: list[Question],
    controls: dict[Store, Control],
    *,
    product: Callable[[Control, Question], list[Json]],
    baseline: Callable[[Question], list[object]],
    check: Callable[[Question, list[Json], int], bool],
    reach: float,
    rounds: int,
) -> Iterator[Figure]:
    # A word that no item has makes a process read the whole index into memory.
    absent = next(question for question in asked if question.sort == "absent")
    first = {store: timed(product, control, absent) for store, control in controls.items()}
    taken = []
    for question in asked:
        expected = len(baseline(question))
        for store, control in controls.items():
            if not check(question, product(control, question), expected):
                raise Wrong(f"on {store.database}, the answer to {question} falls short of the baseline's")
        timings: dict[Store | None, Callable[[], float]] = {None: partial(timed, baseline, question)}
        timings |= {store: partial(timed, product, control, question) for store, control in controls.items()}
        taken.append(in_turns(timings, rounds=rounds))
    times = {side: [each[side] for each in taken] for side in (None, *controls)}
    for store, control in controls.items():
        note = (
            f"median {statistics.median(times[store]):.1f} beside {statistics.median(times[None]):.1f} ms; "
            f"first search {1000 * first[store]:,.0f} ms; {control.peak_megabytes():.0f} MB resident"
        )
        yield Figure(work, *store, "ms", p95(times[store]), p95(times[None]), reach, note)


def _check_every_word(question: Question, items: list[Json], expected: int) -> bool:
    """It may find more than LIKE, which folds only ASCII."""
    query = question.params["q"]
    return len(items) >= expected and all(
        matches(query, title=item["title"], body=item["body"]) for item in items
    )


def _check_ranked(question: Question, items: list[Json], expected: int) -> bool:
    """The two split and stem words differently, so only a common word is sure to be found by both."""
    return question.sort != "common" or len(items) >= expected
