import pytest
from kb.engine.overview.best import GAIN, Progress, best_of, value_words


def measured(outcome, value, direction="lower", **more):
    return outcome, {"metric": {"name": "ms", "value": value, "direction": direction}, **more}


@pytest.mark.parametrize("outcome", ["unclear", "neutral", "screened", "broken", "regress", "open"])
def test_a_try_that_was_not_kept_is_never_the_best(outcome):
    assert best_of([measured(None, 5), measured(outcome, 0.99)]).value == 5
    assert best_of([measured(outcome, 0.99)]) is None


def test_the_best_is_the_last_kept_and_a_better_one_before_it_is_the_peak():
    progress = Progress([measured(None, 5), measured("won", 3), measured("won", 4), ("open", None)])
    assert (progress.best.number, progress.best.value, progress.peak.value) == (3, 4, 3)
    assert [point.record for point in progress.points] == [True, True, False]
    progress.add(*measured("won", 2))
    assert progress.peak is None


@pytest.mark.parametrize(("direction", "value"), [("lower", 72), ("higher", 132)])
def test_wins_with_only_a_change_move_on_from_the_best(direction, value):
    best = best_of([measured(None, 100, direction), ("won", {"delta": 0.1}), ("won", {"delta": 0.2})])
    assert value_words(best) == f"ms about {value}"


def test_a_direction_that_no_verdict_names_is_read_from_their_changes():
    attempts = [measured(None, 100, None), measured("won", 50, None, delta=0.5), ("won", {"delta": 0.5})]
    assert best_of(attempts).value == 25


def test_changes_alone_are_compounded():
    progress = Progress([("won", {"delta": 0.1}), ("regress", {"delta": -0.5}), ("won", {"delta": 0.1})])
    assert [point.value for point in progress.points] == pytest.approx([10, -45, 21])
    assert (progress.best.scale, value_words(progress.best)) == (GAIN, "+21.00% since its start")


def test_a_new_segment_starts_its_own_records():
    progress = Progress([measured("won", 1, segment=0), measured(None, 90, segment=1)])
    assert (progress.best.value, progress.best.record, progress.peak) == (90, True, None)
