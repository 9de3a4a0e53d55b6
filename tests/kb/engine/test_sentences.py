import pytest

from kb.engine.tried.sentences import result_text, try_name
from tests.kb.tries import weighed


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("x -9.288 → 6.007", "x -9.288 → 6.007"),
        ("x -9.288 → 6.007, y 1 → 2", "x -9.288 → 6.007, y 1 → 2"),
        ("a bolder x", "a bolder x [x -9.287559984900913 → 6.007228728475344]"),
    ],
)
def test_a_value_that_the_title_has_rounded_is_not_said_again(title, name):
    change = {"setting": "x", "before": "-9.287559984900913", "after": "6.007228728475344"}
    assert try_name(title, [change]) == name


def test_a_crash_is_told_in_the_word_of_the_tally():
    assert result_text(weighed(("broken", {})).tries[0]) == "broke"
