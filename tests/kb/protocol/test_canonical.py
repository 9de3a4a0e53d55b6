import json

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from kb.protocol.canonical import canonical
from kb.protocol.reports import signed_part
from tests import example

scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**53) + 1, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


@given(values)
def test_it_agrees_with_another_implementation_of_the_rfc(value):
    assert canonical(value) == rfc8785.dumps(value)


def test_it_gives_the_bytes_that_javascript_signed():
    report = json.loads(example.signed_report())

    assert canonical(signed_part(report)) == (example.FOLDER / "signed-report.canonical").read_bytes()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e21, "1e+21"),
        (1e20, "100000000000000000000"),
        (1e-7, "1e-7"),
        (1e-6, "0.000001"),
        (-0.0, "0"),
        (2**53 + 1, "9007199254740992"),
        ("\ud83d", '"\\ud83d"'),
    ],
)
def test_edge_values_are_written_as_javascript_writes_them(value, text):
    assert canonical(value).decode() == text
