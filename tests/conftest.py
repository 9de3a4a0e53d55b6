import signal

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, settings

from tests import cast

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    for marker, vendor in (("postgres", "postgresql"), ("sqlite", "sqlite")):
        if item.get_closest_marker(marker) and connection.vendor != vendor:
            pytest.skip(f"needs {vendor}")


@pytest.fixture
def owner(db):
    """A REST client with the owner's token."""
    return cast.api_client(cast.token("owner"))


@pytest.fixture
def ui(db):
    """A client for pages that is signed in as the owner."""
    client = Client()
    client.force_login(User.objects.create_superuser("owner"))
    return client


@pytest.fixture
def rig(db):
    return cast.ReportingRig("rig-c")


@pytest.fixture
def other_rig(db):
    return cast.ReportingRig("rig-d")


@pytest.fixture
def example_run(rig):
    """Run sum-1 of campaign sum-speed on rig-c, with every kind of item."""
    return rig.report_example()


@pytest.fixture
def control(tmp_path):
    """A real `thermite serve`, on the kind of database that the tests run on."""
    from tests.e2e.control import Control

    with Control(tmp_path / "control") as running:
        yield running


@pytest.fixture
def count_queries(db):
    """Gives how many queries a request takes, which must succeed."""

    def count(request):
        with CaptureQueriesContext(connection) as queries:
            assert request().status_code == 200
        return len(queries)

    return count
