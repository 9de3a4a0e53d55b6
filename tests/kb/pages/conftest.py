import pytest
from django.test import Client

from grants.colleagues import add_colleague
from grants.models import Colleague
from tests.kb.pages.research import NIGHTS, import_night


@pytest.fixture
def research(db):
    for run, rows in NIGHTS.items():
        import_night(run, rows)


@pytest.fixture
def colleague(research):
    import_night("hidden", NIGHTS["one"], campaign="secret")
    add_colleague(name="guest", folders=["lm"], actor="test")
    client = Client()
    client.force_login(Colleague.objects.get().user)
    return client
