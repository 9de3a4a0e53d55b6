import pytest

from tests.sync.imports.logs import read


def dated(*cells):
    log = read("date\tloss\tstatus\tchange\n" + "".join(f"{cell}\t1\tkeep\tbaseline\n" for cell in cells))
    return [row.at and f"{row.at:%Y-%m-%d %H:%M}" for row in log.rows], " ".join(log.warnings)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-13T22:05:00+01:00",
        "13.03.2026 21:05",
        "3/13/26 9:05 PM",
        "13 March 2026, 21:05",
        "Mar 13, 2026 21:05",
        "13. März 2026 21:05",
        "2026年3月13日 21:05",
        "20260313T210500Z",
        "20260313_2105",
        "1773435900",
        "46094.87847",
    ],
)
def test_a_date_is_read_as_people_write_it(cell):
    moments, warnings = dated(cell)
    assert (moments, "told apart" in warnings) == (["2026-03-13 21:05"], False)


def test_one_row_tells_day_from_month_for_all():
    moments, warnings = dated("01/03/2026", "13/03/2026")
    assert (moments[0], "told apart" in warnings) == ("2026-03-01 00:00", False)


def test_a_guess_and_a_date_that_cannot_be_read_are_warned_of():
    moments, warnings = dated("01.03.2026", "02.03.2026", "last week")
    assert moments == ["2026-03-01 00:00", "2026-03-02 00:00", None]
    assert "01.03.2026 is read as 1 March 2026" in warnings
    assert "line 4: date is not a date with a year" in warnings
