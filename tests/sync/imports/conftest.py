import contextlib

import pytest

from sync import verify


@pytest.fixture(autouse=True)
def _verified_in_the_tests_transaction(monkeypatch):
    """Postgres refuses to start a snapshot in a transaction that has run a query."""
    monkeypatch.setattr(verify, "snapshot", contextlib.nullcontext)
