import pytest

from kb.models import Event


@pytest.mark.sqlite
def test_a_runs_events_in_controls_own_ledger_are_found_without_reading_all_events(db):
    plan = Event.objects.in_own_ledger("lm").filter(run="r", kind="verdict").order_by("number").explain()
    assert "SEARCH kb_event USING INDEX events_of_a_run" in plan
