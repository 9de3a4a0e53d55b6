from hypothesis import given
from hypothesis import strategies as st

from kb.pages.chart import MAX_DOTS, charts_of
from tests.kb.tries import weighed


def charts(attempts):
    return charts_of(weighed(*attempts))


def attempts(*rows, direction="lower", segment=None):
    return [
        (outcome, {"metric": {"name": "ms", "value": value, "direction": direction}, "segment": segment})
        for outcome, value in rows
    ]


def test_a_band_shows_the_noise_once_it_is_known():
    rows = attempts((None, 5), ("won", 3))
    rerun = "neutral", attempts(("", 3.2))[0][1] | {"role": "rerun"}
    assert (charts(rows)[0].band, charts([*rows, rerun])[0].band.count("Z")) == ("", 2)


def test_the_best_is_the_last_one_kept_and_an_earlier_peak_is_named():
    rows = [(None, 5), ("won", 3), ("won", 8)]
    (lower,), (higher,) = charts(attempts(*rows)), charts(attempts(*rows, direction="higher"))
    assert (lower.best.value, lower.peak.value) == (8, 3)
    assert (higher.best.value, higher.peak) == (8, None)


def test_the_line_steps_at_each_new_best_and_not_at_one_that_was_not_kept():
    (chart,) = charts(attempts((None, 5), ("neutral", 1), ("won", 4), ("regress", 6)))
    first, _, third, _ = sorted(chart.dots, key=lambda dot: dot.x)
    assert chart.best_line == f"M{first.x},{first.y}H{third.x}V{third.y}H100"
    assert third.y > first.y


def test_an_invalidated_measurement_is_never_the_best():
    assert charts(attempts((None, 5), ("unclear", 0.99)))[0].best.value == 5
    assert charts(attempts(("unclear", 0.99)))[0].best is None


def test_each_segment_has_its_own_best_and_the_newest_comes_first():
    both = attempts((None, 5), ("won", 1), segment=0) + attempts((None, 90), ("won", 70), segment=1)
    assert [(chart.scale.segment, chart.best.value) for chart in charts(both)] == [(1, 70), (0, 1)]


def test_wins_with_only_a_change_move_the_line():
    wins = [("won", {"delta": 0.25}), ("won", {"delta": 0.25})]
    assert [(chart.scale.unit, chart.best.value) for chart in charts(wins)] == [("%", 56.25)]
    (chart,) = charts(attempts((None, 16)) + wins)
    assert (chart.scale.name, chart.best.value, len({dot.y for dot in chart.dots})) == ("ms", 9, 3)


def test_a_diverged_attempt_does_not_flatten_the_others():
    (chart,) = charts(attempts(*(("won", 20 - n) for n in range(10)), ("regress", 1e6)))
    heights = [dot.y for dot in chart.dots if not dot.off_scale]
    assert chart.off_scale == 1
    assert max(heights) - min(heights) > 80


def test_a_long_run_is_thinned_and_keeps_its_best():
    (chart,) = charts(attempts(*[("regress", 9)] * 5001, ("won", 1)))
    assert len(chart.dots) <= MAX_DOTS + 1
    assert chart.best in [dot.measured for dot in chart.dots]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12))
def test_any_measurements_fit_the_plot(values):
    (chart,) = charts(attempts(*(("won", value) for value in values)))
    assert all(0 <= dot.x <= 100 and 0 <= dot.y <= 100 for dot in chart.dots)
    assert 2 <= len(chart.y_ticks) <= 7
