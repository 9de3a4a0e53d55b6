"""Which words of a journal's entry are its verdict."""

import pytest

from tests.sync.imports.test_journal import FIRST, entries


def status(said):
    return entries(f"{FIRST}## Experiment 2: no dropout\n{said}")[1][1]


@pytest.mark.parametrize(
    "said",
    [
        "- Decision: look through the whole regression suite by hand first.",
        "- Takeaway: the code is tidier than it was in the baseline.",
        "- Conclusion: Training is steady. The late dip confirmed, as in every run.",
        "- Decision: Keep the tokenizer flag. The new merge rule was reverted.",
        "- Setup: trades the book that was PROMOTED.\n- Conclusion:",
        "The first batch is kept, as before.",
        "Val loss rose to 2.5, so we reverted it.",
        "- Decision: keep the baseline",
        "- Status: ✅ Complete",
        "- Result: error: 0.3",
        "- Verdict: kept\n- Verdict: reverted",
        "- Result: win rate 61%",
        "Kept 20 features of the 90.",
        "Running ./bench twice gives other numbers.",
        "- Status: retracted, the labels leaked",
        "- 结论：成功率和以前一样",
        "- 决定：保留 dropout 参数，下周再看",
        "- 结论：还不确定是否有效",
    ],
)
def test_a_sentence_or_a_word_about_something_else_is_no_verdict(said):
    assert status(said) == "unclear"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("- Decision: Keep. An earlier draft of it was reverted.", "keep"),
        ("- Decision: not kept, though faster", "discard"),
        ("- Result: ✅ MAE 3.1", "keep"),
        ("- Kept: no", "discard"),
        ("**REVERTED**", "discard"),
        ("- Status: retained", "keep"),
        ("- Status: shelved", "discard"),
        ("- Status: aborted (step 90)", "crash"),
        ("- 决定：保留", "keep"),
    ],
)
def test_a_plain_tag_is_the_verdict(said, expected):
    assert status(said) == expected


@pytest.mark.parametrize(
    "said", ["Val loss rose to 2.5.", "- Result: val_loss fell by 0.2", "- Baseline:\n  - val_loss: 2.5"]
)
def test_a_number_in_a_sentence_or_of_another_run_is_no_measurement(said):
    assert entries(f"{FIRST}## Experiment 2: no dropout\n{said}")[1][2] is None


def test_a_word_in_brackets_inside_a_title_is_no_verdict():
    text = f"{FIRST}## Experiment 2: a cache (partial) or none\n"
    assert entries(text)[1][0] == "a cache (partial) or none"
