import pytest

from kb.protocol.errors import Conflict
from tests.thermite.rig.cast import RUN
from thermite.rig.supervisor.reporting import STATE_FILE, ReportState, report


def test_a_backlog_goes_in_pages_and_an_idle_rig_still_reports(links, stand_in):
    links.harness.post(
        "/v1/records", {"journal": [{"kind": "note", "text": "One"}] * 1100}, run=RUN, kind="journal"
    )

    assert [report(links).events for _ in range(2)] == [1103, 0]
    assert [event["id"] for event in stand_in.events] == list(range(1, 1104))
    assert stand_in.reports == 3


def test_a_ledger_that_is_behind_control_reports_nothing_and_says_what_to_do(links, stand_in):
    ledger = links.harness.get("/v1/status")["ledger_id"]
    ReportState(ledger_id=ledger, cursor=50).save(links.settings.home / STATE_FILE)

    with pytest.raises(Conflict, match="thermite rig reset"):
        report(links)
    assert stand_in.reports == 0
