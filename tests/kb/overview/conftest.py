import pytest

from tests.kb.overview.logs import NIGHTS
from tests.kb.tries import import_rows


@pytest.fixture
def nights(db):
    """The runs monday and tuesday of the campaign api."""
    for run, rows in NIGHTS.items():
        import_rows(run, *rows)
