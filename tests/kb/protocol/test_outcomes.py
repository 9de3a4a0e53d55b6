import pytest

from kb.protocol.outcomes import outcome_of
from kb.text.values import amount
from sync.imports.events import verdict_of
from sync.imports.numbers import read_column
from tests.sync.imports.test_rows import log_of


@pytest.mark.parametrize(
    ("word", "value", "outcome"),
    [
        ("keep", 1, "won"),
        ("Accepted", 1, "won"),
        ("discard", 3, "regress"),
        ("failed", 3, "regress"),
        ("failed", None, "broken"),
        ("checks_failed", 3, "broken"),
        ("parked", 3, "unclear"),
    ],
)
def test_a_word_means_the_same_in_a_log_and_on_a_rig(word, value, outcome):
    logged = verdict_of(log_of("2|keep|baseline", f"{value or '-'}|{word}|wider").rows[1])
    judged = {"verdict": word} | ({"delta": (2 - value) / 2} if value else {})
    assert (outcome_of(logged), outcome_of(judged)) == (outcome, outcome)


def test_a_kilobyte_is_the_same_in_a_log_and_in_a_setting():
    assert read_column(["1 B", "1 KB"], decimal_comma=False).values[1] == amount("1 KB") == 1024
