import pytest

from briefings.campaigns import save_campaign
from grants.granting import grant, revoke
from kb.models import Rig, SeqCounter
from sync import news
from tests.cast import event, note


class Asker:
    """Asks as a waiting rig does, but never waits."""

    def __init__(self, rig):
        self.rig = rig
        self.seen = rig.client.get(f"/v1/rigs/{rig.name}/wait").json()["next"]

    def __call__(self, **params):
        params = {"seen": self.seen, "seconds": 0, **params}
        answer = self.rig.client.get(f"/v1/rigs/{self.rig.name}/wait", params).json()
        self.seen = answer["next"]
        return answer["changed"], answer["runs"]


NOTHING = (False, [])


@pytest.fixture
def ask(rig, other_rig):
    rig.start("reader", "alpha")
    other_rig.start("writer", "beta")
    return Asker(rig)


def test_a_rig_that_has_seen_nothing_is_told_at_once_and_counts_as_present(rig):
    assert rig.client.get("/v1/rigs/rig-c/wait").json()["changed"]
    assert not Rig.objects.get(name="rig-c").is_away


def test_an_item_is_news_once_and_only_for_runs_that_may_read_it(ask, rig, other_rig):
    other_rig.report(note("writer", 1, "not granted"))
    rig.report(note("reader", 1, "its own"))
    assert ask() == NOTHING

    grant(campaign="alpha", reads="beta", actor="test")
    assert ask() == (True, [])
    other_rig.report(note("writer", 2, "granted"))
    assert [ask(), ask()] == [(False, ["reader"]), NOTHING]

    revoke(campaign="alpha", reads="beta", actor="test")
    other_rig.report(note("writer", 3, "revoked"))
    assert ask() == (True, [])


def test_a_runs_item_is_news_for_another_run_of_the_same_rig(ask, rig):
    rig.start("second", "alpha")
    ask()
    rig.report(note("reader", 1, "for the other"))
    assert ask() == (False, ["second"])


def test_an_item_behind_many_newer_ones_is_still_news(ask, other_rig, monkeypatch):
    monkeypatch.setattr(news, "RECENT_CHANGES", 2)
    other_rig.start("neighbour", "alpha")
    other_rig.report(*(note("writer", n, "elsewhere") for n in range(1, 5)))
    assert ask() == (False, ["reader"])


def test_a_paused_run_gets_no_items_but_hears_of_a_revoke(ask, rig, other_rig):
    grant(campaign="alpha", reads="beta", actor="test")
    rig.report(event("run_status", "reader", status="paused"))
    ask()
    other_rig.report(note("writer", 1, "later"))
    assert ask() == NOTHING

    revoke(campaign="alpha", reads="beta", actor="test")
    assert ask() == (True, [])


def test_a_rig_that_does_not_sync_hears_of_no_items(ask, other_rig):
    other_rig.start("neighbour", "alpha")
    assert ask(items=False) == NOTHING


def test_a_command_is_news_for_its_own_rig_and_its_answer_is_not(ask, rig, other_rig):
    other_rig.assign("theirs", "beta")
    assert ask() == NOTHING

    rig.assign("mine", "alpha")
    assert [ask(), ask()] == [(True, []), NOTHING]
    for command in rig.pending():
        rig.ack(command["envelope"]["id"])
    assert ask() == NOTHING


def test_a_saved_campaign_is_news_since_it_may_name_other_servers(ask):
    save_campaign(name="alpha", mode="goal", actor="test")
    assert ask() == (True, [])


def test_a_control_restored_from_a_backup_has_changed(ask):
    SeqCounter.objects.update(seq=0)
    assert ask() == (True, [])


@pytest.mark.parametrize("params", [{"seen": "x"}, {"seen": "1.2"}, {"seen": "٣..a.b"}, {"seconds": 121}])
def test_a_malformed_wait_is_refused_by_name(rig, params):
    answer = rig.client.get("/v1/rigs/rig-c/wait", params)
    assert answer.status_code == 400
    assert answer.json()["error"].startswith(f"{next(iter(params))}: ")


def test_the_news_of_many_rigs_takes_as_few_queries_as_of_one(ask, django_assert_num_queries):
    ids = list(Rig.objects.values_list("pk", flat=True))
    for rigs in (ids[:1], ids * 20):
        with django_assert_num_queries(7):
            news.brought_up_to_date([news.News(pk) for pk in rigs])
