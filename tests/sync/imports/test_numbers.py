import pytest

from sync.imports.numbers import read_column


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["+0.19", "-1.5", "−2", "3e-4", ".5"], [0.19, -1.5, -2, 0.0003, 0.5], None),
        (["92.5%", "93 %"], [92.5, 93], "%"),
        (["1,234.5", "1,234", "12 345", "1,234,567"], [1234.5, 1234, 12345, 1234567], None),
        (["0,97", "1,234", "1.234,5"], [0.97, 1.234, 1234.5], None),
        (["900 ms", "1.2s", "3 apples"], [900, 1200, None], "ms"),
        (["$1.2k", "-$300"], [1200, -300], None),
        (["0.97 ± 0.01", "0.96 (-1%)", "０．５"], [0.97, 0.96, 0.5], None),
        (["-", "nan", "inf", "1e999", "1.2.3", "2026-01-05", "3e27d28"], [None] * 7, None),
    ],
)
def test_measurements_are_read_as_people_write_them(cells, values, unit):
    read = read_column(cells, decimal_comma=False)
    assert (read.values, read.unit, read.guessed) == (pytest.approx(values), unit, None)


@pytest.mark.parametrize(("decimal_comma", "value"), [(False, 1234), (True, 1.234)])
def test_a_comma_that_could_be_either_is_reported(decimal_comma, value):
    read = read_column(["7", "1,234"], decimal_comma=decimal_comma)
    assert (read.values[1], read.guessed) == (value, 1)


def test_a_point_that_could_be_either_is_reported_where_commas_are_decimal_marks():
    read = read_column(["7", "1.200"], decimal_comma=True)
    assert (read.values[1], read.guessed) == (1.2, 1)
    assert read_column(["7", "1.200"], decimal_comma=False).guessed is None
