import pytest

from kb.protocol.best import GAIN
from tests.kb.tries import weighed


def course_of(attempts):
    return weighed(*attempts).course


def best_of(attempts):
    return weighed(*attempts).kept_course.best


def measured(outcome, value, direction="lower", **more):
    return outcome, {"metric": {"name": "ms", "value": value, "direction": direction}, **more}


@pytest.mark.parametrize("outcome", ["unclear", "neutral", "screened", "broken", "regress", "open"])
def test_a_try_that_was_not_kept_is_never_the_best(outcome):
    assert best_of([measured(None, 5), measured(outcome, 0.99)]).value == 5
    assert best_of([measured(outcome, 0.99)]) is None


def test_the_best_is_the_last_kept_though_an_earlier_one_measured_better():
    course = course_of([measured(None, 5), measured("won", 3), measured("won", 4), ("open", None)])
    assert (course.best.of.number, course.best.value) == (3, 4)
    assert [point.record for point in course.points] == [True, True, False]


@pytest.mark.parametrize(("direction", "value"), [("lower", 72), ("higher", 132)])
def test_wins_with_only_a_change_move_on_from_the_best(direction, value):
    best = best_of([measured(None, 100, direction), ("won", {"delta": 0.1}), ("won", {"delta": 0.2})])
    assert best.words == f"ms about {value}"


def test_a_direction_that_no_verdict_names_is_read_from_their_changes():
    attempts = [measured(None, 100, None), measured("won", 50, None, delta=0.5), ("won", {"delta": 0.5})]
    assert best_of(attempts).value == 25


def test_changes_alone_are_compounded():
    course = course_of([("won", {"delta": 0.1}), ("regress", {"delta": -0.5}), ("won", {"delta": 0.1})])
    assert [point.value for point in course.points] == pytest.approx([10, -45, 21])
    assert (course.best.scale, course.best.words) == (GAIN, "+21.00% since its start")


def test_a_new_segment_starts_its_own_records():
    course = course_of([measured("won", 1, segment=0), measured(None, 90, segment=1)])
    assert (course.best.value, course.best.record) == (90, True)
