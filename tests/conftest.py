import gc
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

collect_ignore = ["benchmarks"]  # they run only when named: make test ARGS=tests/benchmarks


def pytest_collection_modifyitems(config, items):
    belongs = _runs_on_postgres if connection.vendor == "postgresql" else _runs_on_sqlite
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)
    # Otherwise the garbage collector would walk every module and every collected test again and again.
    gc.freeze()
    gc.set_threshold(50_000)


def _runs_on_sqlite(item):
    return not item.get_closest_marker("postgres")


def _runs_on_postgres(item):
    """Only the tests that can reach a database: through Django, or through a real control."""
    marks = {mark.name for mark in item.iter_markers()}
    return "sqlite" not in marks and bool(
        marks & {"postgres", "django_db"}
        or {"db", "transactional_db", "control"} & set(item.fixturenames)
        or hasattr(item.module, "Control")
    )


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
