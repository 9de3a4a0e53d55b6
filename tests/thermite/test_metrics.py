import pytest
from prometheus_client.parser import text_string_to_metric_families

from kb.models import Ledger
from sync.ledgers import append
from tests import cast
from tests.cast import note


@pytest.fixture
def reader(db):
    return cast.api_client(cast.token("reader"))


def scrape(reader):
    response = reader.get("/metrics", headers={"Accept": "text/plain;version=0.0.4"})
    assert response["Content-Type"].startswith("text/plain; version=0.0.4")
    families = text_string_to_metric_families(response.content.decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


@pytest.mark.parametrize("role", ["owner", "operator", "agent", None])
def test_only_a_reader_may_scrape(db, role):
    response = cast.api_client(role and cast.token(role)).get("/metrics", headers={"Accept": "text/plain"})

    assert (response.status_code, response.json()) == (401, {"error": "unauthorized"})


def test_it_shows_the_lag_and_a_scrape_does_not_catch_up(reader, rig):
    run = rig.start("sum-1", "sum-speed")
    append(run.ledger, [note("sum-1", 1, "One"), note("sum-1", 2, "Two")])
    Ledger.objects.update(kinds=["run"])

    found = scrape(reader)

    assert found["thermite_catch_up_lag_events",] == 2
    assert found["thermite_events",] == 3
    assert found["thermite_items", "sum-speed"] == 1
    assert found["thermite_backfill_pending_ledgers",] == 1
    assert found["thermite_commands_pending",] == 1
    assert (
        found["thermite_rig_last_seen_timestamp_seconds", "rig-c"] == run.ledger.rig.last_seen_at.timestamp()
    )


def test_it_counts_reports_syncs_and_searches(reader, owner, rig):
    before = scrape(reader)
    rig.start("sum-1", "sum-speed")
    rig.send({})
    rig.feed("sum-1")
    owner.get("/v1/kb/search", {"q": "sum", "mode": "ranked"})
    owner.get("/v1/made-up")

    after = scrape(reader)

    for sample in [
        ("thermite_report_seconds_count", "200"),
        ("thermite_report_seconds_count", "400"),
        ("thermite_sync_seconds_count", "200"),
        ("thermite_search_seconds_count", "ranked"),
        ("thermite_request_seconds_count", "other", "404"),
    ]:
        assert after[sample] - before.get(sample, 0) == 1


def test_a_scrape_takes_no_more_queries_with_more_rigs(reader, rig, count_queries):
    rig.start("sum-1", "sum-speed")
    scrape(reader)  # a token's first use is noted
    few = count_queries(lambda: reader.get("/metrics"))
    for number in range(3):
        cast.ReportingRig(f"rig-{number}").start("run-1", f"campaign-{number}")

    assert count_queries(lambda: reader.get("/metrics")) == few
