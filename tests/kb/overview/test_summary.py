import os
import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.db.models import F
from django.utils import timezone
from django.utils.html import strip_tags

from kb.models import Run
from kb.pages.overview import visits
from kb.protocol.tries import FAILURES
from sync.catchup import catch_up
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, event
from tests.kb.overview.logs import NIGHTS, id_of, retract
from tests.kb.tries import import_rows, report_run
from tests.pages import words
from tests.sync.tagging.conftest import BOLDER, say
from thermite.cli.overview import _summary_lines

DATA = os.environ.get("THERMITE_TEST_DATA")
LANGUAGE_MODEL_LOGS = ("karpathy", "ArmanJR", "Venkateshwar", "Djordje", "trevin")


def summary(owner, **asked):
    response = owner.get("/v1/kb/summary", asked)
    assert response.status_code == 200, response.content
    return response.json()


def titles(listed):
    return [one["title"] for one in listed]


def assert_agrees_with_tried(owner, told):
    for part in ("wins", "dead_ends", "conflicts"):
        for one in told[part]:
            if part == "wins" and one["tally"]["tries"] == 1:
                continue
            asked = {"idea": one.get("key") or one["ideas"][0], "campaigns": one["campaign"], "limit": 100}
            answer = owner.get("/v1/kb/tried", asked).json()
            assert one["tally"] == answer["tally"]
            outcomes = {found["id"]: found["outcome"] for found in answer["items"]}
            if part == "dead_ends":
                assert "won" not in outcomes.values()
            if part != "wins" and answer["tally"]["tries"] <= 100:
                assert all(outcomes[side["id"]] == "won" for side in one["won_in"])
                assert all(outcomes[side["id"]] in FAILURES for side in one["lost_in"])


def test_a_win_with_a_long_title_still_tells_what_won(owner, ui):
    preamble = "the pages feel slow to everyone, " * 4
    import_rows("monday", ("keep", f"Bottleneck: {preamble}so shuffle the shards", 10))
    import_rows("tuesday", ("keep", "workers wait for a connection, " * 4 + "POOL_SIZE 8 -> 16", 5))
    told = [
        words(ui.get("/ui/overview")),
        "\n".join(_summary_lines(summary(owner))),
        owner.get("/v1/campaigns/api/brief").json()["text"],
    ]
    for text in told:
        assert "so shuffle the shards" in text
        assert "POOL_SIZE 8 → 16" in text


def test_it_tells_the_runs_wins_dead_ends_conflicts_and_repeats(owner, nights):
    told = summary(owner)

    runs = {run["run"]: (run["tries"], run["best"]["value"], run["status"]) for run in told["runs"]}
    assert runs == {"monday": (5, 88, "imported"), "tuesday": (4, 95, "imported")}
    assert titles(told["wins"]) == ["POOL_SIZE 8 -> 16", "pool size 8 -> 32", "cache the templates"]
    assert [(idea["title"], idea["tally"]["sentence"]) for idea in told["dead_ends"]] == [
        ("lower TIMEOUT", "tried 2 times in 2 runs: 0 won, 2 worse")
    ]
    assert (told["conflicts"], told["without_idea"]) == ([], 4)  # shared words are no proof

    caching = {"key": "cache", "name": "cache the templates"}
    say(
        *({"id": id_of("cache the templates", run), "ideas": ["cache"]} for run in NIGHTS),
        ideas=[caching],
        campaign="api",
    )
    told = summary(owner)
    (conflict,) = told["conflicts"]
    assert (conflict["won_in"][0]["run"], conflict["lost_in"][0]["run"]) == ("monday", "tuesday")
    assert "templates" in conflict["title"]
    (repeat,) = told["repeats"]
    assert {repeat["id"], repeat["earlier"]["id"]} == {id_of("TIMEOUT 30 -> 5", run) for run in NIGHTS}
    assert_agrees_with_tried(owner, told)


@pytest.mark.skipif(not DATA, reason="needs THERMITE_TEST_DATA")
def test_the_first_page_tells_the_story_of_five_real_logs_as_tried_does(owner, ui):
    for name in LANGUAGE_MODEL_LOGS:
        (path,) = Path(DATA, "logs").glob(f"{name}*.tsv")
        import_log(
            ImportRequest(
                name=path.name, content=path.read_bytes(), campaign="lm", run=name.lower(), actor="test"
            )
        )
    catch_up()

    page = ui.get("/", follow=True)

    told = page.context["told"]
    assert [len(told[part]) for part in ("runs", "wins", "dead_ends")] == [5, 5, 5]
    assert [run["noise"] for run in told["runs"] if "baselines" in str(run["noise"])] == []  # five machines
    assert_agrees_with_tried(owner, summary(owner, limit=20))


def test_an_idea_is_no_dead_end_when_a_try_that_may_be_it_won(owner):
    import_rows(
        "monday", ("discard", "increase depth from 6 to 8"), ("discard", "increase depth from 6 to 7")
    )
    assert titles(summary(owner)["dead_ends"]) == ["raise depth"]

    import_rows("tuesday", ("keep", "depth 9"))

    advice = owner.get("/v1/kb/tried", {"q": "increase depth"}).json()["advice"]["sentence"]
    assert "A try that may be this idea won: " in advice
    assert summary(owner)["dead_ends"] == []


def test_one_diff_under_two_titles_is_one_winning_idea(ui, rig):
    diff = "--- a/pack.py\n+++ b/pack.py\n@@ -1 +1 @@\n-rows = table\n+rows = differences(table)\n"
    for run, title in [("first", "delta coding"), ("second", "store differences")]:
        tried = event("attempt_recorded", f"a-{run}", run=run, lane="lane-1", hypothesis=title, diff=diff)
        won = event("verdict", f"a-{run}", run=run, verdict="win_confirmed", delta=0.5)
        rig.report(created(run, "api"), tried, won)

    told = ui.get("/ui/overview").context["told"]

    assert (len(told["runs"]), len(told["wins"])) == (2, 1)


def test_a_span_picks_the_news_and_its_tallies_still_count_all_time(owner, rig):
    report_run(rig, "old", "GZIP_LEVEL 1 -> 9", ("more workers", "win_confirmed"))  # long ago
    import_rows("new", ("discard", "GZIP_LEVEL 1 -> 5"), ("keep", "cache the templates"))

    told = summary(owner, since="12h")

    assert [run["run"] for run in told["runs"]] == ["new"]
    assert titles(told["wins"]) == ["cache the templates"]
    assert [idea["tally"]["tries"] for idea in told["dead_ends"]] == [2]
    assert summary(owner, since="2001-01-01T00:00+02:00")["tries"] == 4
    assert summary(owner, since="2999-01-01")["runs"] == []


@pytest.mark.parametrize("since", ["yesterday-ish", "12x", "9" * 40 + "d", "-1h"])
def test_a_span_that_is_not_understood_is_named(owner, ui, since):
    response = owner.get("/v1/kb/summary", {"since": since})
    assert (response.status_code, response.json()["error"][:6]) == (400, "since:")
    assert "That span is not understood" in words(ui.get("/ui/overview", {"since": since}))


def test_a_mistyped_folder_is_refused(owner, nights):
    assert owner.get("/v1/kb/summary", {"campaigns": "apu"}).status_code == 404


def test_the_page_tells_what_came_since_the_last_visit(ui, nights, monkeypatch):
    assert "9 tries in 2 runs" in words(ui.get("/ui/overview"))
    import_rows("wednesday", ("keep", "pin the CPU"))
    later = timezone.now() + visits.PAUSE * 2
    monkeypatch.setattr(timezone, "now", lambda: later)

    for _ in range(2):  # reloading hides nothing
        assert re.search(r"Since your last visit, .*: 1 try in 1 run", words(ui.get("/ui/overview")))

    later += visits.PAUSE * 2
    assert re.search(r"No new tries since .* 10 tries in 3 runs", words(ui.get("/ui/overview")))


def test_a_correction_does_not_make_old_tries_new(ui, owner, nights, monkeypatch):
    ui.get("/ui/overview")
    retract(owner, "POOL_SIZE 8 -> 16")
    say({"id": id_of("enable gzip"), "ideas": ["lr-up"]}, ideas=[BOLDER], campaign="api")
    import_rows("wednesday", ("keep", "pin the CPU"))
    for run in ("tuesday", "wednesday"):
        assert owner.post(f"/v1/campaigns/api/runs/{run}/move", {"to": "web"}).status_code == 200
    later = timezone.now() + visits.PAUSE * 2
    monkeypatch.setattr(timezone, "now", lambda: later)

    assert re.search(r"Since your last visit, .*: 1 try in 1 run", words(ui.get("/ui/overview")))


def test_the_findings_of_every_folder_name_their_campaigns(ui, nights):
    for page, named in [("/ui/overview", True), ("/ui/overview/api", False)]:
        findings = ui.get(page).text.partition("What won")[2].partition("A tally")[0]
        entries = re.findall(r'<li class="entry">.*?</li>', findings, re.DOTALL)
        assert len(entries) > 3
        assert {"api" in strip_tags(entry) for entry in entries} == {named}


def test_a_campaign_has_its_own_overview_and_a_chart_of_its_runs(ui, nights):
    import_rows("loaf", ("keep", "a hotter oven"), campaign="bread")
    said = words(ui.get("/ui/overview/api"))
    assert "The runs of api" in said
    assert "oven" not in said


def test_the_page_gives_one_win_of_each_idea(ui, nights):
    assert titles(ui.get("/ui/overview").context["told"]["wins"]) == [
        "POOL_SIZE 8 -> 16",
        "cache the templates",
    ]


def test_a_retracted_try_is_left_out_and_what_rests_on_it_is_marked(owner, ui, nights):
    retract(owner, "POOL_SIZE 8 -> 16")
    retract(owner, "enable gzip")

    told = summary(owner)

    assert [(win["title"], bool(win["doubted"])) for win in told["wins"]] == [
        ("pool size 8 -> 32", False),
        ("cache the templates", True),
    ]
    assert ["TIMEOUT" in idea["title"] for idea in told["dead_ends"]] == [True]
    assert_agrees_with_tried(owner, told)
    assert "cache the templates doubted" in words(ui.get("/ui/overview"))


def test_a_retracted_run_is_not_listed(owner, nights):
    owner.post("/v1/campaigns/api/runs/monday/retract", {"why": "wrong"})
    told = summary(owner)
    assert ([run["run"] for run in told["runs"]], told["dead_ends"], told["conflicts"]) == (
        ["tuesday"],
        [],
        [],
    )


def test_the_runs_list_shows_tries_best_and_last_activity(ui, nights):
    said = words(ui.get("/ui/runs"))
    assert re.search(r"monday .*5 tries, 2 won .*88.* a moment ago", said)


def test_an_imported_log_is_running_only_while_it_grows(owner, nights):
    def status():
        return {run["run"]: run["status"] for run in summary(owner)["runs"]}["monday"]

    def wait(time):
        Run.objects.update(started_at=F("started_at") - time, active_at=F("active_at") - time)

    wait(timedelta(minutes=10))
    import_rows("monday", *NIGHTS["monday"])
    assert status() == "imported"
    import_rows("monday", *NIGHTS["monday"], ("discard", "pin the CPU"))
    assert status() == "running"
    wait(timedelta(hours=1))
    assert status() == "imported"
