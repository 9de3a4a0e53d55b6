"""What an agent is told about the logs of tests/misjudged/. Its expected.json says what is right."""

import pytest

from kb.engine.tried import check_text
from tests.kb.evidence import ask, load, run_of

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "log",
    [
        "settings-share-words.tsv",
        "area-prefix.tsv",
        "infrastructure-crash.tsv",
        "win-within-noise.jsonl",
        "confirmation-runs.jsonl",
        "settings-dict-titles.md",
        "night1.tsv",
    ],
)
def test_different_ideas_and_reruns_make_no_dead_end(owner, log):
    load(log)
    assert owner.get("/v1/kb/summary", {"since": "all"}).json()["dead_ends"] == []


@pytest.mark.parametrize(
    ("log", "question", "said"),
    [
        ("confirmation-runs.jsonl", "Cache the parsed header", "tried 1 time in 1 run: 1 won."),
        ("seed-change-is-a-win.tsv", "random seed 99 -> 123", "Action: judge"),
        ("win-within-noise.jsonl", "sort the imports", "1 won (1 within the noise)"),
        ("holdout-got-worse.jsonl", "add worked examples to the prompt", "0.73 → 0.52"),
        ("night2.tsv", "LR 0.5 -> 0.003", "changed other things too"),
    ],
)
def test_a_win_comes_with_what_qualifies_it(log, question, said):
    load(log)
    assert said in check_text(ask(question))


def test_an_entry_with_only_a_day_stays_after_the_win_that_has_a_time():
    load("some-entries-have-a-time.md")
    assert [win.number for win in run_of("some-entries-have-a-time").wins] == [2]
    assert ask("deeper trees")["items"][0]["kept_since"] == 0


def test_each_night_has_its_own_result_of_one_idea():
    load("night1.tsv")
    load("night2.tsv")

    def results(question):
        return {one["run"]: one["outcome"] for one in ask(question)["items"]}

    assert results("ReLU^2") == {"night1": "regress", "night2": "won"}
    for question in ("gradient clipping", "dropout", "label smoothing"):
        assert "won" not in results(question).values()
        assert "regress" in results(question).values()


def test_a_try_that_shares_only_a_rare_value_is_listed_and_not_tallied():
    load("night1.tsv")
    answer = ask("L2 regularisation of 0.001")
    assert (answer["advice"]["kind"], answer["items"]) == ("unsure", [])
    assert [one["title"] for one in answer["maybe"]] == ["add weight decay 1e-3 on all params"]


def test_each_night_is_offered_the_others_wins_and_not_told_of_losses_that_resemble_its_own(owner):
    load("night1.tsv")
    load("night2.tsv")
    first, second = (
        owner.get("/v1/campaigns/api/brief", {"run": run}).json()["text"] for run in ("night1", "night2")
    )
    assert ": RMSprop instead of plain SGD" in first
    assert ": BATCH_SIZE 16 + LR 0.3" in second
    assert "ReLU^2" not in second
    assert "dropout" not in first + second
