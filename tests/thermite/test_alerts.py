"""Alerts, from reports and imports through Apprise to a server on loopback."""

import io
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.db import connection
from django.utils import timezone

from briefings.models import Alert, AlertAddress
from grants.models import AuditEntry
from kb.models import Item
from kb.protocol.errors import Refusal
from kb.protocol.times import stamp
from sync.catchup import catch_up_or_fail
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, event, item, note
from tests.factories import RunFactory
from tests.pages import words
from thermite import background
from thermite.alerts.addresses import add_address
from thermite.alerts.finding import find_alerts
from thermite.alerts.sending import MAX_ATTEMPTS, send_alerts

SECRET = "hunter2hunter2"
PAGE = "/ui/settings/alerts"


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.got.append({"path": self.path, **body})
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Inbox) as server:
        server.got, server.status = [], 200
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def log(monkeypatch):
    """What reaches control's log. `caplog` would also catch loggers that are cut off from it."""
    stream = io.StringIO()
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(stream)])
    return stream


class Night:
    """A rig's run, an address, and a clock that the test moves."""

    def __init__(self, rig, service, monkeypatch):
        self.rig, self.service, self.tries, self.ahead = rig, service, 0, timedelta()
        now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: now() + self.ahead)
        add_address(name="phone", url=service.url, actor="test")
        self.report(created("night", "lm"))

    def report(self, *events):
        self.rig.report(*({**one, "at": stamp(timezone.now())} for one in events))

    def tried(self, verdict, value=None, title="an idea", **said):
        self.tries += 1
        ref, metric = f"a-{self.tries}", value and {"name": "loss", "value": value, "direction": "lower"}
        self.report(
            event("attempt_recorded", ref, run="night", lane="lane-1", hypothesis=title),
            event("verdict", ref, run="night", verdict=verdict, metric=metric, **said),
        )

    def told(self):
        """The titles that one round of the jobs sends."""
        before = len(self.service.got)
        catch_up_or_fail()
        find_alerts()
        send_alerts()
        return [message["title"] for message in self.service.got[before:]]

    def wait(self, minutes, *, rig_reports=True, control_runs=True):
        self.ahead += timedelta(minutes=minutes)
        if control_runs:
            AlertAddress.objects.update(checked_at=timezone.now())
        if rig_reports:
            self.report()
        return self.told()


@pytest.fixture
def night(rig, service, monkeypatch):
    return Night(rig, service, monkeypatch)


def test_a_new_best_is_told_once_and_no_other_result_is(night, service, settings):
    settings.THERMITE_PUBLIC_URL = "https://control.example"
    night.tried("starting_point", 2.0)
    assert night.told() == []
    night.tried("win_confirmed", 1.9)
    night.tried("win_confirmed", 1.5, "tell @everyone [this](https://example.org)", delta=0.25)
    assert night.told() == ["New best in lm/night on rig-c"]
    assert service.got[0]["message"].splitlines() == [
        "loss 1.5 (+25.00%).",
        "Try: tell @|everyone [this]|(https:|//example.|org)".replace("|", "\N{ZERO WIDTH SPACE}"),
        f"https://control.example/ui/items/{item('attempt', 'a-3', 'night').pk}",
    ]
    for verdict, value in [("invalidated", 0.1), ("win_screened", 0.2), ("win_confirmed", 1.6)]:
        night.tried(verdict, value)
        assert night.told() == []


@pytest.mark.parametrize(
    "sent",
    [
        "www.|example.|org",
        "see Example.|ORG/a",
        "WWW.|123.|com",
        "10.|0.0.1/a",
        "lr 0.1 to .5, as in 1.2.3. Yes",
    ],
)
def test_no_host_name_in_a_title_becomes_a_link_and_numbers_stay_whole(night, service, sent):
    night.tried("starting_point", 2.0)
    night.tried("win_confirmed", 1.5, sent.replace("|", ""))
    night.told()
    assert service.got[0]["message"].splitlines()[1] == f"Try: {sent}".replace("|", "\N{ZERO WIDTH SPACE}")


def test_a_runs_name_becomes_no_link_either(night):
    night.report(created("www.example.org", "lm"))
    assert "Silence in lm/www.|example.|org on rig-c".replace("|", "\N{ZERO WIDTH SPACE}") in night.wait(61)


def test_a_best_within_the_noise_says_so_and_a_suspect_win_is_no_best(night, service, owner):
    night.tried("starting_point", 2.0)
    assert owner.patch("/v1/campaigns/lm/evidence", {"noise": 0.1}, format="json").status_code == 200
    night.tried("win_confirmed", 1.98, delta=0.01)
    assert night.told() == ["New best in lm/night on rig-c"]
    assert service.got[0]["message"].startswith("loss 1.98 (+1.00%, within the noise).")
    night.tried("win_confirmed", 0.0001, delta=0.9999)
    assert night.told() == ["Suspect win in lm/night on rig-c"]


def test_an_address_hears_only_of_its_kinds_and_of_what_came_after_it(night, service):
    night.tried("win_confirmed", 1.9)
    assert len(night.told()) == 1
    add_address(name="late", url=service.url, actor="test")
    add_address(name="trouble", url=service.url, kinds=["crashes"], actor="test")
    assert night.told() == []
    night.tried("win_confirmed", 1.8)
    night.told()
    assert sorted(Alert.objects.values_list("address__name", flat=True)) == ["late", "phone", "phone"]


def test_a_streak_of_crashes_is_told_once_and_the_next_streak_again(night):
    counts = []
    for verdict in ["crash_candidate", "crash_infra", "invalid", "invalid", "regress", *["invalid"] * 3]:
        night.tried(verdict)
        counts.append(len(night.told()))
    assert counts == [0, 0, 1, 0, 0, 0, 0, 1]


def test_each_silence_is_told_once_and_a_paused_run_is_not_silent(night):
    assert night.wait(59) == []
    assert night.wait(2) == ["Silence in lm/night on rig-c"]
    assert night.wait(200) == []
    night.tried("regress")
    assert night.wait(61) == ["Silence in lm/night on rig-c"]
    night.report(event("run_status", "night", status="paused"))
    assert night.wait(61) == []


def test_an_archived_campaigns_run_is_not_silent(night, owner):
    archived, listed = RunFactory.create_batch(2, rig=night.rig)
    night.report(*(note(run.name, 1, "At work") for run in (archived, listed)))
    assert owner.put(f"/v1/campaigns/{archived.campaign}/archived", {"why": "done"}).status_code == 200
    assert night.wait(61) == [
        "Silence in lm/night on rig-c",
        f"Silence in {listed.campaign}/{listed} on rig-c",
    ]


def test_a_rig_that_went_away_is_told_in_place_of_its_runs_silence(night):
    assert night.wait(4, rig_reports=False) == []
    assert night.wait(2, rig_reports=False) == ["Rig rig-c went away"]
    assert night.wait(200, rig_reports=False) == []


def test_after_control_was_stopped_rigs_have_time_to_come_back(night):
    assert night.wait(30, rig_reports=False, control_runs=False) == []
    assert night.wait(4, rig_reports=False) == []
    assert night.wait(2, rig_reports=False) == ["Rig rig-c went away"]


def test_an_old_log_gives_no_alert_until_it_grows(night):
    night.report(event("run_status", "night", status="closed"))
    rows = [f"c{n:06}\t{9 - n / 100}\tkeep\tstep {n}" for n in range(40)] + ["\t0\tcrash\toom"] * 3

    def upload(**more):
        content = "\n".join(["commit\tval_bpb\tstatus\tdescription", *rows, ""]).encode()
        about = {"name": "results.tsv", "campaign": "old", "run": "loop", "actor": "test"}
        import_log(ImportRequest(content=content, **about, **more))

    upload(limit=30)
    upload()
    assert night.told() == night.wait(61) == []
    night.ahead = timedelta()  # the next rows come within seconds of the first
    rows += ["d000001\t5\tkeep\twider", "d000002\t4\tkeep\tdeeper"]
    upload()
    assert night.told() == ["New best in old/loop"]
    assert night.wait(61) == ["Silence in old/loop"]


def test_a_failed_alert_is_tried_again_later_and_at_last_given_up(night, service, log):
    service.status = 503
    night.tried("win_confirmed", 1.9)
    night.report(event("run_status", "night", status="closed"))
    assert [len(night.told()), len(night.told()), len(night.wait(1)), len(night.wait(1))] == [1, 0, 1, 0]
    assert Alert.objects.get().error == "The service answered with HTTP status 503."
    service.status = 200
    assert [len(night.wait(1)), len(night.wait(600))] == [1, 0]

    service.status = 307
    night.tried("win_confirmed", 1.8)
    assert len(night.told()) + sum(len(night.wait(300)) for _ in range(12)) == MAX_ATTEMPTS
    assert {message["path"] for message in service.got} == {f"/{SECRET}"}
    assert SECRET not in log.getvalue()


def test_a_retracted_try_gives_no_alert_and_redacted_text_is_not_kept_or_sent(night, service, owner):
    def correct(action, ref):
        pk = item("attempt", ref, "night").pk
        assert owner.post(f"/v1/kb/items/{pk}/{action}", {"why": "wrong"}).status_code == 200

    night.tried("win_confirmed", 1.9)
    correct("retract", "a-1")
    assert night.told() == []
    night.tried("win_confirmed", 1.8)
    catch_up_or_fail()
    find_alerts()
    correct("retract", "a-2")
    assert night.told() == []

    night.tried("win_confirmed", 1.7, "a private idea")
    catch_up_or_fail()
    find_alerts()
    assert "private" not in str(list(Alert.objects.values()))
    correct("redact", "a-3")
    assert len(night.told()) == 1
    assert "private" not in str(service.got)
    assert not Item.objects.filter(title__contains="private")


@pytest.mark.django_db(transaction=True)
def test_jobs_that_run_at_once_send_each_alert_once(night, service):
    for value in range(9, 1, -1):
        night.tried("win_confirmed", value)
        catch_up_or_fail()
        background.run_job("find_alerts")

    def send(_):
        background.run_job("send_alerts")
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(4)))
    assert len(service.got) == len({message["message"] for message in service.got}) == 8


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"https://127.0.0.1/{SECRET}", "jsons://"),
        (f"json://[{SECRET}", "knows no such address"),
        (f"json://127.0.0.1/{SECRET} json://127.0.0.1/two", "one address"),
        (f"json://127.0.0.1/{SECRET * 200}", "at most"),
        ("ntfy://127.0.0.1:8080", "the topic"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(db, url, cause, log):
    with pytest.raises(Refusal, match=cause) as refusal:
        add_address(name="phone", url=url, actor="test")
    assert SECRET not in refusal.value.message + log.getvalue()


def test_the_page_adds_tests_and_removes_an_address_and_never_shows_it(ui, service):
    form = {"name": "phone", "url": service.url, "kinds": ["best"], "silent_minutes": 60}
    assert "Added phone" in words(ui.post(PAGE, form, follow=True))
    again = ui.post(PAGE, form)
    assert "named phone already" in words(again)
    assert "Enter it again" in words(again)

    for service.status, shown in [(200, "sent"), (404, "HTTP status 404. not sent")]:
        assert "waiting" in words(ui.post(f"{PAGE}/phone/test", follow=True))
        send_alerts()
        assert f"ago {shown}" in words(page := ui.get(PAGE)).replace("The service answered with ", "")
    assert [message["title"] for message in service.got] == ["A test from Thermite"] * 2
    stored = [list(model.objects.values()) for model in (AlertAddress, Alert, AuditEntry)]
    assert SECRET not in again.text + page.text + str(stored)

    assert "No alerts yet" in words(ui.post(f"{PAGE}/phone/remove", follow=True))
    assert "No address phone" in words(ui.post(f"{PAGE}/phone/test", follow=True))
