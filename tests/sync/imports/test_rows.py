from datetime import UTC, datetime

import pytest

from kb.protocol.errors import Refusal
from sync.imports import directions
from tests.sync.imports.logs import ROWS, read, table


def log_of(*rows, header="loss|status|description", **flags):
    return read("\n".join([header, *rows]).replace("|", "\t"), **flags)


def test_change_is_measured_against_the_best_kept_row_before():
    assert [row.delta for row in read(table()).rows] == pytest.approx(
        [None, 0.25, -0.2, None, 1 / 15, 0.2, -1 / 12]
    )


def test_a_worse_keep_is_where_the_loop_stands_but_not_the_mark_to_beat():
    log = log_of("10|keep|baseline", "5|keep|cache", "6|keep|simplify", "5.5|discard|inline")
    assert log.summary()["best"] == {"row": 3, "value": 6}
    assert log.rows[3].delta == pytest.approx(-0.1)


def test_a_gain_on_a_negative_score_is_positive():
    log = log_of("-2|keep|baseline", "-1|keep|filter", header="sharpe|status|description")
    assert log.rows[1].delta == 0.5


def test_a_row_can_be_worse_than_a_best_of_zero():
    rows = ("3|keep|baseline", "0|keep|fix all", "2|discard|new rule")
    row = log_of(*rows, header="errors|status|description").rows[2]
    assert (row.delta, row.worse) == (None, True)


def test_only_a_failed_runs_zero_is_no_measurement():
    log = log_of("3|keep|baseline", "0|crash|a", "0|discard|timed out", "0|discard|too ugly", "2|crash|b")
    assert [row.value for row in log.rows] == [3, None, None, 0, 2]


@pytest.mark.parametrize(
    ("row", "starts_anew"),
    [
        ("9|baseline|a harder benchmark", True),
        ("9|keep|new baseline on the larger set", True),
        ("9|keep|30-min baseline", True),
        ("9|keep|beats the baseline", False),
        ("9|keep|baseline + dropout", False),
        ("9|discard|baseline", False),
    ],
)
def test_a_later_baseline_starts_a_segment(row, starts_anew):
    last = log_of("2|keep|baseline", row, "3|keep|prune", direction="lower").rows[-1]
    assert (last.segment, last.delta) == ((1, pytest.approx(2 / 3)) if starts_anew else (0, -0.5))


def test_without_statuses_a_row_counts_as_kept_when_it_beats_the_best():
    log = log_of("2|as it came", "1|cache", "3|inline", "0|OOM", "-|unroll", header="loss|notes")
    assert [row.status for row in log.rows] == ["baseline", "keep", "discard", "crash", None]
    assert any("does not say which rows were kept" in warning for warning in log.warnings)


def test_among_rows_with_verdicts_the_warning_names_only_those_without():
    log = log_of("3|keep|baseline", "2|keep|cache", "4|discard|inline", "1|ok|unroll")
    assert log.rows[-1].status == "keep"
    assert log.warnings == ["line 5: no verdict: such a row counts as kept if it is a new best"]


def test_the_column_that_says_keep_wins_over_a_column_of_checks():
    log = log_of("2|ok|yes|baseline", "3|ok|no|inline", header="loss|status|kept|description")
    assert [row.status for row in log.rows] == ["baseline", "discard"]


def test_an_unknown_status_is_kept_as_written_and_named():
    log = log_of("2|keep|baseline", "1|Parked|inline", "1|keep|cache")
    assert (log.rows[1].word, log.rows[1].status) == ("Parked", None)
    assert log.warnings[0].startswith("line 3: the status “Parked” is not known")


def test_a_time_that_cannot_be_read_stays_as_text_with_a_warning():
    times = ["2024-03-01T10:00:00-04:00", "1709301600000", "last night", "9999-01-01"]
    log = log_of(*(f"1|keep|try it|{time}" for time in times), header="loss|status|description|timestamp")
    assert [row.at for row in log.rows] == [datetime(2024, 3, 1, 14, tzinfo=UTC)] * 2 + [None] * 2
    assert log.rows[2].details["timestamp"] == "last night"
    assert log.warnings[0] == "lines 4, 5: timestamp is not a date with a year: it is passed over"


def test_the_metric_is_the_column_that_the_keeps_follow():
    noise = ["5", "6", "4", "0", "7", "5", "6"]
    rows = [(other, row[1], *row[3:]) for other, row in zip(noise, ROWS, strict=True)]
    assert read(table(rows * 2, ("fan", "wobble", "status", "description"))).summary()["metric"] == "wobble"


def test_a_running_best_is_not_the_metric():
    log = log_of("2|2|keep|baseline", "2|3|discard|inline", header="best_loss|loss|status|description")
    assert log.summary()["metric"] == "loss"


def test_a_metric_that_cannot_be_told_names_the_flag():
    rows, header = ("1|5|first try", "2|4|second try"), "alpha|beta|description"
    with pytest.raises(Refusal, match="pass --metric with one of alpha, beta"):
        log_of(*rows, header=header)
    assert log_of(*rows, header=header, metric="Beta", direction="lower").summary()["best"]["value"] == 4


def test_a_metric_that_the_log_lacks_is_refused_with_those_it_has():
    with pytest.raises(Refusal, match=r"named val_los: .* val_loss, memory_gb"):
        read(table(), metric="val_los")


def test_a_log_with_no_numbers_needs_metric_none():
    with pytest.raises(Refusal, match="--metric none"):
        log_of("keep|cache", header="status|description")
    assert log_of("keep|cache", header="status|description", metric="none").summary()["best"] is None


def test_a_direction_that_cannot_be_told_names_the_flag():
    with pytest.raises(Refusal, match="--direction lower or --direction higher"):
        log_of("1|first try", "2|second try", header="score|description")


@pytest.mark.parametrize(
    ("above", "column", "flag", "direction", "warning"),
    [
        ("", "score", None, "lower", "only a few keeps and discards"),
        ("", "accuracy", None, "higher", "its name alone"),
        ("# metric_direction: higher_is_better\n", "loss", None, "higher", None),
        ("# metric: score (higher is better)\n", "metric", None, "higher", None),
        ("# metric_direction: higher\n", "score", "lower", "lower", None),
    ],
)
def test_direction_comes_from_the_surest_source(above, column, flag, direction, warning):
    log = log_of(
        "2|keep|baseline", "1|keep|cache", header=f"{above}{column}|status|description", direction=flag
    )
    assert log.summary()["direction"] == direction
    assert [warning in said and "--direction" in said for said in log.warnings] == ([True] if warning else [])


def test_a_comment_that_changes_the_direction_applies_from_there_on():
    rows = "1|keep|baseline", "2|keep|a", "# direction: lower", "10|keep|b", "5|keep|c"
    log = log_of(*rows, header="# direction: higher\nscore|status|description")
    assert [row.delta for row in log.rows] == [None, 1, None, 0.5]


def test_a_row_of_zeros_is_not_the_best_in_a_log_without_statuses():
    log = log_of("2|4|baseline", "0.0|0.0|wider", header="loss|memory_gb|description")
    assert log.summary()["best"] == {"row": 1, "value": 2}
    assert "line 3: its 0 is taken as a run that measured nothing" in log.warnings


def test_many_keeps_outweigh_a_name():
    log = log_of(*(f"{n}|keep|step {n}" for n in range(1, 7)), header="uptime_s|status|description")
    assert log.summary()["direction"] == "higher"
    assert "against its name" in log.warnings[0]


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        ("valLoss", "lower"),
        ("error_rate", "lower"),
        ("total_µs", "lower"),
        ("tokens_per_sec", "higher"),
        ("req/s", "higher"),
        ("top1_acc", "higher"),
        ("neg_mse", None),
        ("score", None),
    ],
)
def test_a_name_suggests_a_direction(name, direction):
    assert directions.named(name) == direction
