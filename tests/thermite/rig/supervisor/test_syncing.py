import json
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import RUN, command, files_under, past
from thermite.rig.supervisor import syncing
from thermite.rig.supervisor.loop import Supervisor
from thermite.rig.supervisor.syncing import MAX_PART_BYTES, Syncer, parts_of

NOT_ASSIGNED = 404, {"error": "control did not assign run sum-2 to this rig", "code": "not_assigned"}


def files(links):
    return files_under(links.settings.research(RUN) / "knowledge")


def state(links):
    return json.loads((links.settings.home / "kb-state.json").read_text())


def logged(caplog, message):
    return [json.loads(line.removeprefix(message)) for line in caplog.messages if line.startswith(message)]


def turn(supervisor):
    supervisor.poll()
    supervisor.sync_due_runs()


def set_running(links, running):
    kind, more = ("resume_run", {}) if running else ("pause_run", {"reason": "lunch"})
    links.harness.post("/v1/commands", command(kind, {"run": RUN, **more}))


def test_every_page_arrives_and_the_next_sync_starts_after_them(links, stand_in, caplog):
    stand_in.items, stand_in.page_size = [past(n) for n in range(5)], 2

    assert [Syncer(links).sync(RUN) for _ in range(2)] == [5, 0]
    assert (stand_in.asked, state(links)["runs"][RUN]["cursor"], len(files(links))) == ([0, 2, 4, 5], 5, 5)
    assert logged(caplog, "past research synced") == [{"run": RUN, "items": 5}]


def test_a_large_page_goes_in_parts_of_at_most_8_mib():
    items = [past(n, body="研" * 20_000) for n in range(300)]
    parts = list(parts_of(items, folders=["sum-speed"]))

    assert max(map(len, parts)) <= MAX_PART_BYTES < sum(map(len, parts))
    assert [item for part in parts for item in json.loads(part)["items"]] == items


def test_a_malformed_item_fails_the_sync_and_the_place_stays_before_its_page(links, stand_in):
    stand_in.items, stand_in.page_size = [past(1), past(2), past(3), past(4, body=None)], 2
    with pytest.raises(Refusal, match=r"items\.1\.body"):
        Syncer(links).sync(RUN)
    assert state(links)["runs"][RUN]["cursor"] == 2

    stand_in.items[3] = past(4, body="Mended \ud800")
    assert Syncer(links).sync(RUN) == 2


def test_unknown_kinds_are_passed_over_and_logged_once_even_across_restarts(links, stand_in, caplog):
    stand_in.items = [past(1, kind="poem"), {"kind": "poem"}, past(3)]
    Syncer(links).sync(RUN)
    stand_in.items.append(past(4, kind="poem"))
    Syncer(links).sync(RUN)

    assert logged(caplog, "past research of an unknown kind left out") == [{"kind": "poem", "items": 2}]
    assert (state(links)["unknown_kinds"], state(links)["runs"][RUN]["cursor"]) == (["poem"], 4)


def test_a_release_that_knows_a_kind_left_out_earlier_starts_from_the_beginning(links, stand_in):
    stand_in.items = [past(1), past(2, kind="doc")]
    Syncer(links).sync(RUN)
    older = {**state(links), "unknown_kinds": ["doc", "poem"]}
    (links.settings.home / "kb-state.json").write_text(json.dumps(older))

    assert [Syncer(links).sync(RUN) for _ in range(2)] == [2, 0]
    assert state(links)["unknown_kinds"] == ["poem"]


def test_a_run_of_the_same_name_after_a_reset_starts_from_the_beginning(links, stand_in):
    stand_in.items = [past(1)]
    Syncer(links).sync(RUN)
    [assigned, *_] = links.harness.get("/v1/events")["events"]
    links.harness.post("/v1/reset")
    links.harness.post("/v1/commands", command("assign_campaign", assigned["body"]["envelope"]["payload"]))

    assert (Syncer(links).sync(RUN), len(files(links))) == (1, 1)


def test_a_run_that_control_did_not_assign_is_asked_for_after_an_hour_or_when_it_runs_again(
    links, stand_in, monkeypatch
):
    def asks():
        before = len(stand_in.asked)
        assert Syncer(links).sync(RUN) is None
        return len(stand_in.asked) > before

    stand_in.refusal, now = NOT_ASSIGNED, time.time()
    assert [asks(), asks()] == [True, False]
    set_running(links, False)
    assert not asks()
    set_running(links, True)
    assert [asks(), asks()] == [True, False]
    monkeypatch.setattr(syncing.time, "time", lambda: now + 3590)
    assert not asks()
    monkeypatch.setattr(syncing.time, "time", lambda: now + 3700)
    assert asks()


def test_a_run_that_control_has_not_heard_of_is_asked_for_at_the_next_sync(links, stand_in):
    stand_in.refusal = 404, {"error": "this rig has no run sum-2"}
    assert [Syncer(links).sync(RUN) for _ in range(2)] == [None, None]
    assert stand_in.asked == [0, 0]


def test_a_new_or_resumed_run_syncs_at_once_and_then_waits_for_the_interval(links, stand_in):
    supervisor = Supervisor(links)
    for running in (True, True, False, True, True):
        set_running(links, running)
        turn(supervisor)
    assert (len(stand_in.asked), stand_in.reports) == (2, 5)


def test_an_interval_of_0_turns_the_sync_off_and_keeps_no_brief_waiting(links, stand_in):
    links.settings = replace(links.settings, sync_seconds=0)
    contract = {"campaign": "sum-speed", "version": 1, "mode": "goal"}
    links.harness.post("/v1/commands", command("assign_campaign", {"run": "new", "contract": contract}))
    assert links.harness.get("/v1/runs/new")["settling"]
    turn(Supervisor(links))

    assert stand_in.asked == []
    assert not links.harness.get("/v1/runs/new")["settling"]


def test_an_error_is_logged_once_each_time_that_syncing_starts_to_fail(links, stand_in, caplog):
    links.settings = replace(links.settings, sync_seconds=1e-9)
    supervisor, failure = Supervisor(links), (500, {"error": "broken"})
    for stand_in.refusal in (failure, failure, None, failure, failure):
        turn(supervisor)
    assert logged(caplog, "past research sync error") == [{"error": "broken", "run": RUN}] * 2


def test_a_sync_that_an_orderly_stop_cuts_off_logs_no_error(links, stand_in, caplog):
    supervisor, stop = Supervisor(links), threading.Event()
    supervisor.poll()
    stop.set()
    supervisor.start(stop)
    links.settings.harness_url_file.unlink()
    turn(supervisor)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_restored_control_gets_the_events_again_and_its_disowned_run_is_asked_for(links, stand_in):
    supervisor, stand_in.refusal = Supervisor(links), NOT_ASSIGNED
    turn(supervisor)
    sent = list(stand_in.events)
    stand_in.events, stand_in.items, stand_in.refusal = sent[:1], [past(1)], None
    turn(supervisor)

    assert stand_in.events == sent == links.harness.get("/v1/events")["events"]
    assert len(files(links)) == 1


def test_a_guide_reaches_the_rigs_copy(links, stand_in):
    stand_in.items, stand_in.guides = [past(1)], {"sum-speed": {"noise": 0.5}}
    Syncer(links).sync(RUN)
    with closing(sqlite3.connect(links.settings.state / "knowledge" / "_shared" / "items.sqlite3")) as copy:
        assert copy.execute("SELECT * FROM guides").fetchall() == [(RUN, "sum-speed", '{"noise": 0.5}')]
