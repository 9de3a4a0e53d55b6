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
        "- Result: win rate 61%",
        "Kept 20 features of the 90.",
        "Running ./bench twice gives other numbers.",
        "- Status: retracted, the labels leaked",
        "- 结论：成功率和以前一样",
        "- 决定：保留 dropout 参数，下周再看",
        "- 结论：还不确定是否有效",
    ],
)
def test_a_word_about_something_else_is_no_verdict(said):
    assert status(said) == "unclear"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("- Decision: do not promote it to the default.", "discard"),
        ("- Conclusion: It costs about what we had thought it would. Not merged.", "discard"),
        ("- Conclusion: On long inputs the smaller model did not help.", "discard"),
        ("- Decision: Keep. An earlier draft of it was reverted.", "keep"),
        ("- Conclusion: Hypothesis confirmed on all three seeds.", "keep"),
        ("No gain. Reverted.", "discard"),
        ("- Status: retained", "keep"),
        ("- Status: shelved", "discard"),
        ("- Status: aborted at step 90", "crash"),
        ("- 决定：保留该改动", "keep"),
    ],
)
def test_a_decision_about_the_try_is_its_verdict(said, expected):
    assert status(said) == expected


def test_a_word_in_brackets_inside_a_title_is_no_verdict():
    text = f"{FIRST}## Experiment 2: a cache (partial) or none\n"
    assert entries(text)[1][0] == "a cache (partial) or none"
