"""What a start, a question, a suggestion and a page cost as the tries grow tenfold.

    python -m benchmarks.overview --folder DIR [--tries 5000] [--meaning]

Each size has a store in DIR, which is built on first use, and a process of its own. The two take turns, and a
figure is the median processor time of a request through Django's test client. A start is the processor
time of a real `thermite serve` until it has answered one question. The memory is that of such a server too,
once it has taken 50 more rows, with questions between them.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.logs import embed
from benchmarks.speed.corpus import _KNOBS, _PARTS
from benchmarks.speed.programs import Control
from thermite.memory import tune_memory

CAMPAIGN = "lm"
IN_A_RUN = 250
ROUNDS = 9
SETTINGS = [f"{part}_{knob}".upper() for part in _PARTS for knob in _KNOBS]
HEADER = "commit\tval_bpb\tstatus\tdescription\n"
QUESTION = "a question"


def log_of(run: str, tries: int) -> bytes:
    """Each try changes one of 400 settings, some far more often. A longer log starts the same way."""
    chance, best = random.Random(run), 2.0
    values = dict.fromkeys(SETTINGS, 64)
    rows = [f"0000000\t{best}\tkeep\tbaseline\n"]
    for _ in range(tries):
        number = int(len(SETTINGS) * chance.random() ** 2)
        setting, before = SETTINGS[number], values[SETTINGS[number]]
        after = max(1, before + chance.choice([-32, -16, -8, -4, 4, 8, 16, 32]))
        won = number % 3 > 0 and chance.random() < 0.25  # every third setting is a dead end
        measured = best * (1 + chance.uniform(0.0001, 0.01) * (-1 if won else 1))
        said = chance.choice(["{} {} -> {}", "set {} from {} to {}", "{} {} to {} (steadier loss)"])
        status = "keep" if won else "discard"
        rows.append(
            f"{chance.getrandbits(28):07x}\t{measured:.6f}\t{status}\t{said}\n".format(setting, before, after)
        )
        if won:
            best, values[setting] = measured, after
    return "".join([HEADER, *rows]).encode()


def _import(run: str, tries: int) -> None:
    from sync.catchup import catch_up
    from sync.imports.action import import_log
    from sync.imports.request import ImportRequest

    import_log(
        ImportRequest(
            name="results.tsv", content=log_of(run, tries), campaign=CAMPAIGN, run=run, actor="benchmark"
        )
    )
    catch_up()


def _open(folder: Path, embeddings: bool) -> None:
    os.environ |= {"DJANGO_SETTINGS_MODULE": "thermite.settings", "THERMITE_CONTROL_DIR": str(folder)}
    os.environ |= {"THERMITE_ALLOWED_HOSTS": "testserver", "DATABASE_URL": ""}
    if not embeddings:
        os.environ["THERMITE_EMBEDDING_MODEL"] = ""
    import django

    django.setup()
    tune_memory()


def _build(tries: int, embeddings: bool) -> None:
    from django.core.management import call_command

    from kb.models import Run

    call_command("migrate", verbosity=0)
    for number in range(Run.objects.filter(name__startswith="run-").count(), tries // IN_A_RUN):
        _import(f"run-{number}", IN_A_RUN)
    if embeddings:
        embed()


def _serve(folder: Path, embeddings: bool) -> closing[Control]:
    model = {} if embeddings else {"THERMITE_EMBEDDING_MODEL": ""}
    return closing(Control({"THERMITE_CONTROL_DIR": str(folder), **model}))


def _since_start(folder: Path, embeddings: bool) -> float:
    with _serve(folder, embeddings) as control:
        control.owner.get("/v1/kb/tried", q=f"raise {SETTINGS[0]}")
        return control.cpu_seconds()


def _peak_megabytes(folder: Path, embeddings: bool, *, growing: str) -> float:
    with _serve(folder, embeddings) as control:
        for rows in range(5, 55, 5):
            fields = {"campaign": CAMPAIGN, "run": growing}
            log = {"file": ("results.tsv", log_of(growing, rows))}
            control.owner.request("POST", "/v1/imports", data=fields, files=log)
            control.owner.get("/v1/kb/tried", q=f"raise {SETTINGS[rows]}")
            for route in ("next", "best", "brief"):
                control.owner.get(f"/v1/campaigns/{CAMPAIGN}/{route}", run=growing)
        return control.peak_megabytes()


@cache
def _requests() -> dict[str, Callable[[int], Any]]:
    from django.contrib.auth.models import User
    from django.test import Client

    from grants.tokens import issue_token

    token = issue_token(role="owner", name="benchmark", actor="benchmark").secret
    client = Client(headers={"Authorization": f"Bearer {token}"})
    client.force_login(User.objects.get_or_create(username="benchmark", is_superuser=True)[0])

    def words(turn: int) -> str:
        return SETTINGS[turn * 7 % len(SETTINGS)].lower().replace("_", " ")

    return {
        "the overview": lambda turn: client.get("/ui/overview", {"since": "all"}),
        "a setting's page": lambda turn: client.get("/ui/tried/setting", {"name": SETTINGS[1]}),
        QUESTION: lambda turn: client.get("/v1/kb/tried", {"q": f"make the {words(turn)} larger"}),
        "next": lambda turn: client.get(f"/v1/campaigns/{CAMPAIGN}/next", {"run": "run-1"}),
        "best": lambda turn: client.get(f"/v1/campaigns/{CAMPAIGN}/best"),
        "a suggested briefing": lambda turn: client.post(
            f"/v1/campaigns/{CAMPAIGN}/suggestions",
            {"goal": f"lower val_bpb by tuning the {words(turn)}"},
            "application/json",
        ),
    }


def _seconds(work: str, turn: int, growing: str | None) -> float:
    """`growing` names a run that gets one more try first."""
    request = _requests()[work]
    if growing:
        _import(growing, turn + 1)
    start = time.process_time()
    response = request(turn)
    seconds = time.process_time() - start
    assert response.status_code == 200, response.content[:500]
    return seconds


def _print(work: str, when: str, samples: list[list[float]]) -> None:
    small, large = (1000 * statistics.median(column) for column in zip(*samples, strict=True))
    print(f"| {work} | {when} | {small:.0f} ms | {large:.0f} ms | {large / small:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--tries", type=int, default=5000, help="in the smaller store")
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    asked = parser.parse_args()
    sizes, growing, turn = (asked.tries, asked.tries * 10), f"growing-{time.time_ns()}", 0

    folders, spawn = [asked.folder / str(size) for size in sizes], multiprocessing.get_context("spawn")

    def start(folder: Path) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, spawn, _open, (folder, asked.meaning))

    for folder, size in zip(folders, sizes, strict=True):
        with start(folder) as process:
            process.submit(_build, size, asked.meaning).result()
    print(f"| Request | When | {sizes[0]:,} tries | {sizes[1]:,} tries | Ratio |\n" + "| --- " * 5 + "|")
    starts = [[_since_start(folder, asked.meaning) for folder in folders] for _ in range(5)]
    _print(QUESTION, "from the start", starts)
    stores = list(map(start, folders))
    for work in (QUESTION, "next", "best", "the overview", "a setting's page", "a suggested briefing"):
        for when, rounds, run in (
            ("first", 1, None),
            ("unchanged", ROUNDS, None),
            ("after a new try", ROUNDS, growing),
        ):
            samples = []
            for _ in range(rounds):
                samples.append([store.submit(_seconds, work, turn, run).result() for store in stores])
                turn += 1
            _print(work, when, samples)
    for store in stores:
        store.shutdown()
    peaks = (_peak_megabytes(folder, asked.meaning, growing=f"{growing}-more") for folder in folders)
    print("Peak memory:", " and ".join(f"{peak:.0f} MB" for peak in peaks))


if __name__ == "__main__":
    main()
