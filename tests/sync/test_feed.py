import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from grants.granting import grant, revoke
from sync import feed
from sync.models import FeedCursor
from tests.cast import created, event, note
from tests.sync.follower import Follower


@pytest.fixture
def follower(other_rig):
    return Follower(other_rig, other_rig.start("mine", "home"))


def notes(run, count, first=1):
    return [note(run, number, f"note {number}") for number in range(first, first + count)]


@pytest.mark.parametrize(
    ("query", "status", "answer"),
    [
        ("", 400, {"error": "run is required"}),
        *[
            (f"run=mine&after={bad}", 400, {"error": "after is a whole number from 0"})
            for bad in ("-1", "1.5", "x", "9" * 30)
        ],
        ("run=smoke", 404, {"error": "control did not assign run smoke to this rig", "code": "not_assigned"}),
        (
            "run=theirs",
            404,
            {"error": "control did not assign run theirs to this rig", "code": "not_assigned"},
        ),
        ("run=unstarted", 404, {"error": "this rig has no run unstarted"}),
        ("run=strayed", 409, {"error": "run strayed is not of the campaign control assigned"}),
    ],
)
def test_refusals(rig, other_rig, query, status, answer):
    other_rig.start("theirs", "home")
    rig.assign("unstarted", "home")
    rig.assign("strayed", "home")
    rig.report(created("smoke", "check"), created("strayed", "elsewhere"))

    response = rig.client.get(f"/v1/rigs/rig-c/kb?{query}")

    assert (response.status_code, response.json()) == (status, answer)


def test_pages_hold_500_items_oldest_change_first_and_never_the_runs_own(rig, other_rig, follower):
    rig.start("earlier", "home")
    rig.report(*notes("earlier", 600))
    other_rig.report(*notes("mine", 3))

    first, second, idle = follower.step(), follower.step(), follower.step()

    assert [(len(page["items"]), page["more"]) for page in (first, second, idle)] == [
        (500, True),
        (101, False),
        (0, False),
    ]
    seqs = [item["seq"] for item in first["items"] + second["items"]]
    assert seqs == sorted(seqs)
    assert (first["campaign"], first["folders"], idle["next"]) == ("home", ["home"], second["next"])
    assert {item["run"] for item in follower.items.values()} == {"earlier"}


def test_one_folder_may_fill_a_page_that_several_share(rig, follower, monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 10)
    rig.start("sibling", "home")
    rig.report(created("old", "away"), *notes("old", 25), *notes("sibling", 8))
    grant(campaign="home", reads="away", actor="test")

    pages = [follower.step()["items"] for _ in range(4)]

    assert [len(page) for page in pages] == [10, 10, 10, 5]
    assert [item["run"] for page in pages for item in page] == ["sibling"] + ["old"] * 26 + ["sibling"] * 8


def test_a_full_page_of_many_folders_costs_two_queries_for_items(rig, other_rig, follower, monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 10)
    rig.report(created("hidden", "secret"), *notes("hidden", 2))
    other_rig.report(*notes("mine", 2))
    granted = [f"away-{number}" for number in range(6)]
    for name in granted:
        rig.report(created(name, name), *notes(name, 2))
        grant(campaign="home", reads=name, actor="test")

    with CaptureQueriesContext(connection) as queries:
        page = follower.step()

    assert sum('FROM "kb_item"' in query["sql"] for query in queries) == 2
    assert [item["run"] for item in page["items"]] == [name for name in granted for _ in range(3)][:10]
    assert len(follower.sync()) == 8
    assert follower.holds_exactly(["home", *granted])


def test_a_late_grant_brings_that_folders_old_items_and_nothing_twice(rig, follower):
    rig.report(created("old", "away"), *notes("old", 2))
    rig.start("sibling", "home")
    follower.sync()

    grant(campaign="home", reads="away", actor="test")

    assert [item["run"] for item in follower.sync()] == ["old"] * 3
    assert follower.fetch()["folders"] == ["home", "away"]


def test_a_folder_dropped_on_a_page_whose_cursor_was_lost_comes_back(rig, follower):
    rig.report(created("old", "away"))
    grant(campaign="home", reads="away", actor="test")
    follower.sync()
    revoke(campaign="home", reads="away", actor="test")
    follower.apply(follower.fetch())
    assert not follower.items

    grant(campaign="home", reads="away", actor="test")
    follower.sync()

    assert follower.items
    assert follower.holds_exactly(["home", "away"])


def test_grants_are_not_transitive(rig, follower):
    rig.report(created("near-1", "near"), created("far-1", "far"))
    grant(campaign="home", reads="near", actor="test")
    grant(campaign="near", reads="far", actor="test")

    assert [item["campaign"] for item in follower.sync()] == ["near"]


def test_a_page_fetched_twice_is_the_same_page(rig, follower):
    rig.start("earlier", "home")

    assert follower.fetch() == follower.fetch()


def test_a_cursor_that_control_does_not_know_starts_from_the_beginning(rig, follower):
    rig.start("earlier", "home")
    first = follower.sync()
    FeedCursor.objects.all().delete()

    assert follower.sync() == first != []


def test_old_cursors_are_forgotten_but_not_the_one_in_use(rig, follower, monkeypatch):
    monkeypatch.setattr(feed, "CURSORS_KEPT", 4)
    rig.start("earlier", "home")
    follower.sync()

    for number in range(1, 12):
        rig.report(*notes("earlier", 1, number))
        assert len(follower.fetch()["items"]) == number
    assert FeedCursor.objects.count() <= 4


def test_an_idle_sync_writes_nothing_and_reads_no_item(rig, follower):
    rig.start("earlier", "home")
    follower.sync()

    with CaptureQueriesContext(connection) as queries:
        follower.sync()

    assert all(query["sql"].startswith("SELECT") and '"kb_item"' not in query["sql"] for query in queries)


def test_a_closed_run_gets_no_more_items_and_no_folder(rig, other_rig, follower):
    rig.start("earlier", "home")
    rig.start("theirs", "elsewhere")
    other_rig.report(event("run_status", "mine", status="closed"))
    grant(campaign="home", reads="elsewhere", actor="test")

    page = other_rig.feed("mine").json()

    assert (page["items"], page["folders"], page["more"]) == ([], [], False)


def test_a_rig_of_the_first_release_drops_its_copy_and_is_refused_until_it_is_upgraded(other_rig, follower):
    def ask(after, client="python-httpx2/2.18.2"):
        route = f"/v1/rigs/{other_rig.name}/kb"
        return other_rig.client.get(route, {"run": "mine", "after": after}, HTTP_USER_AGENT=client)

    assert ask(0).json()["folders"] == ["home"]  # so far, it could be a rig that a user wrote
    other_rig.report(event("command_applied", "mine"))

    assert ask(7).json() == {"campaign": "home", "folders": [], "items": [], "next": 0, "more": False}
    assert (ask(0).status_code, ask(0).json()["code"]) == (409, "upgrade")
    assert ask(0, client="curl/8").json()["folders"] == ["home"]
    other_rig.client.get(f"/v1/rigs/{other_rig.name}/corrections")
    assert ask(0).json()["folders"] == ["home"]
