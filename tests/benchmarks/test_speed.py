import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed.corpus import CAMPAIGNS, Corpus
from benchmarks.speed.figures import FIGURES, Figure, markdown, p95
from kb.protocol.errors import Refusal

ROOT = Path(__file__).parents[2]
PROSE = " ".join(
    f"Try {n} raises the learning rate, and the loss falls by {n % 7} points." for n in range(900)
)


def bench(*arguments):
    command = [
        sys.executable,
        "-m",
        "benchmarks.speed",
        "--text",
        ROOT / "docs",
        "--items",
        "200",
        *arguments,
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return done.stdout


def corpus_of(folder, name, content, seed=0):
    folder.mkdir()
    (folder / name).write_bytes(content.encode())
    return Corpus(folder, seed=seed)


@pytest.mark.e2e
def test_every_row_runs_against_the_real_programs():
    printed = bench(
        "--databases", "sqlite", "--rounds", "1", "--rigs", "4", "--seconds", "1", "--tries", "100"
    )
    for work in [
        *("taking reports until", "taking reports with screening", "every-word search", "ranked search"),
        *("a rig's first sync", "a sync with nothing new", "one changed item", "granting a folder"),
        *("the Knowledge page", "a campaign's page", "the admin's item list", "memory of a backup"),
        *("control's memory while", "control's memory during", "a rig's memory", "a rig's disk"),
        *("a worker's brief,", "a worker's brief straight", "a note from one rig", "items taken in reports"),
        *("control's processor time", "search at p95 in a busy fleet", "| Search at p95 in a busy fleet"),
    ]:
        assert f"\n{work}" in printed


@pytest.mark.e2e
def test_it_starts_a_postgres_of_its_own_and_writes_its_tables_into_the_docs(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    around = FIGURES.split(page.read_text())

    printed = bench("--databases", "postgres", "--only", "ingest", "--write", page)

    assert "against an FTS5 table\n  postgres" in printed
    assert FIGURES.split(page.read_text()) == around
    [tables] = FIGURES.findall(page.read_text())
    assert "against an FTS5 table | 200 |" in tables
    assert tables.strip() in printed


def test_the_corpus_has_the_stated_size_and_shape(tmp_path):
    batches = corpus_of(tmp_path / "text", "a.txt", PROSE).batches(10_100)
    items = [item for batch in batches for item in batch.items()]
    lengths = [len(item["body"]) for item in items]
    assert len({(item["run"], item["kind"], item["ref"]) for item in items}) == len(items) == 10_100
    assert {item["campaign"] for item in items} == set(CAMPAIGNS)
    assert sum(length < 1_000 for length in lengths) / len(items) == pytest.approx(0.90, abs=0.01)
    assert sum(length > 17_000 for length in lengths) / len(items) == pytest.approx(0.02, abs=0.005)


def test_the_same_text_and_seed_give_the_same_corpus_however_the_text_was_saved(tmp_path):
    lines = PROSE.split(". ")
    plain = corpus_of(tmp_path / "plain", "a.txt", "\n".join(lines))
    windows = corpus_of(tmp_path / "windows", "A.MD", "\ufeff" + "\r\n\r\n".join(lines))
    records = corpus_of(
        tmp_path / "records", "a.jsonl", "\n".join(json.dumps({"text": line}) for line in lines)
    )
    reseeded = corpus_of(tmp_path / "reseeded", "a.txt", "\n".join(lines), seed=1)
    assert list(plain.batches(50)) == list(windows.batches(50)) == list(records.batches(50))
    assert list(plain.batches(50)) != list(reseeded.batches(50))


def test_too_little_text_is_refused(tmp_path):
    with pytest.raises(Refusal, match="--text"):
        corpus_of(tmp_path / "text", "a.txt", "a few words")


def test_a_figure_past_its_reach_is_a_miss():
    assert " holds " in Figure("work", "sqlite", 1, "s", product=2, baseline=1, reach=2).line()
    assert " MISS " in Figure("work", "sqlite", 1, "s", product=2.1, baseline=1, reach=2).line()


def test_the_tables_put_the_two_databases_side_by_side():
    rates = {"unit": "a second", "baseline": 2000, "reach": 0.35, "higher_is_better": True}
    figures = [
        Figure("items", name, 1000, product=n, **rates) for name, n in [("sqlite", 900), ("postgres", 600)]
    ]

    assert (
        "| Items | 1,000 | 900 a second / 2,000 a second = 0.45 "
        "| 600 a second / 2,000 a second = 0.30 (missed) | ≥ 0.35 |"
    ) in markdown(figures)


def test_p95_is_the_nearest_rank():
    assert p95(range(100, 0, -1)) == 95
