import pytest
from django.db import connection
from django.db.models import QuerySet
from django.test.utils import CaptureQueriesContext

from grants.models import AuditEntry
from kb.models import Campaign, Event, Item, Run
from kb.protocol.errors import Forbidden, NotFound, Refusal
from sync import corrections, verify
from sync.corrections.notices import corrections_page
from sync.tagging.tags import taggers_of, undo_tagger
from tests.cast import event, item
from tests.factories import TokenFactory
from tests.sync.corrections.conftest import tried
from tests.sync.follower import Follower
from tests.sync.tagging.conftest import BOLDER, DEEPER, LOG, OWNER, imported, row, say, tags_of

pytestmark = pytest.mark.usefixtures("night")


def ideas_of(campaign="lm"):
    return Campaign.objects.require(campaign).guide.get("ideas", [])


@pytest.fixture
def loop():
    """How a loop tags, whose own run is `mine`."""
    token = TokenFactory(role="loop", campaign="lm", name="one").token
    imported("mine", LOG.replace("0.9", "0.8").replace("a0", "b0"), token=token.pk)
    return {"actor": "loop:one", "loop": token.pk}


def test_a_tag_marks_both_halves_and_a_later_one_replaces_it():
    before = item("attempt", "a-2", "night")
    done = say({"id": before.pk, "ideas": ["lr-up"], "role": "rerun"}, ideas=[BOLDER, DEEPER])
    assert done == {"by": OWNER, "ideas": 2, "tries": 1, "left_out": []}
    assert tags_of(2) == {"ideas": ["lr-up"], "by": OWNER, "role": "rerun"}
    assert item("attempt", "a-2", "night").as_json()["seq"] > before.seq
    assert ideas_of() == [BOLDER, DEEPER]

    say({"id": row(2), "ideas": ["depth-up"]})
    assert tags_of(2) == {"ideas": ["depth-up"], "by": OWNER}
    assert AuditEntry.objects.filter(action="tries_tagged", actor=OWNER).count() == 2


def test_the_same_batch_again_records_nothing():
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER])
    events = Event.objects.count()
    assert say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER])["tries"] == 0
    assert Event.objects.count() == events


@pytest.mark.parametrize(
    ("number", "said", "problem"),
    [
        (3, {"ideas": ["unheard-of"]}, "no idea has the key unheard-of"),
        (3, {"ideas": [], "outcome": "won", "quote": "two more"}, "only an unclear try"),
        (4, {"ideas": [], "outcome": "won", "quote": "came out better"}, "exactly as the try's text"),
        (4, {"ideas": [], "outcome": "won"}, "needs the words"),
        (3, {"cleared": True}, "it is no win"),
    ],
)
def test_one_bad_tag_refuses_the_batch_unless_it_is_lenient(number, said, problem):
    tries = [{"id": row(2), "ideas": ["lr-up"]}, {"id": row(number), **said}]
    with pytest.raises(Refusal, match=problem):
        say(*tries, ideas=[BOLDER])
    assert (tags_of(2), ideas_of()) == (None, [])

    [left_out] = say(*tries, ideas=[BOLDER], lenient=True)["left_out"]
    assert problem in left_out["why"]
    assert tags_of(2)["ideas"] == ["lr-up"]
    assert "outcome" not in (tags_of(number) or {})


def test_an_unclear_try_takes_an_outcome_with_its_own_words():
    say({"id": row(4), "ideas": [], "outcome": "regress", "quote": "a little\n worse"})
    assert tags_of(4) == {"ideas": [], "by": OWNER, "outcome": "regress", "quote": "a little worse"}


def test_only_tries_of_the_campaign_are_tagged():
    imported("other", campaign="other")
    for pk in (row(2, "other"), item("run", "night", "night").pk):
        with pytest.raises(NotFound, match="no such try in campaign lm"):
            say({"id": pk, "ideas": []})


def test_a_loop_tags_what_is_untagged_and_retags_only_its_own(loop):
    say(
        {"id": row(3), "ideas": ["depth-up"]}, {"id": row(3, "mine"), "ideas": []}, ideas=[DEEPER], by="model"
    )
    say({"id": row(2), "ideas": ["depth-up"]}, **loop)
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER], **loop)
    say({"id": row(3, "mine"), "ideas": ["depth-up"], "role": "rerun"}, **loop)
    assert (tags_of(2)["ideas"], tags_of(3, "mine")["role"]) == (["lr-up"], "rerun")
    for said in (
        {"id": row(3), "ideas": []},
        {"id": row(3), "denied": ["depth-up"]},
        {"id": row(4), "ideas": [], "role": "note"},
        {"id": row(2, "mine"), "cleared": True},
        {"id": row(2, "mine"), "allowed": ["lr-up"]},
    ):
        with pytest.raises(Forbidden):
            say(said, **loop)


def test_the_owners_tags_and_names_win(loop):
    say({"id": row(2, "mine"), "ideas": ["lr-up"]}, ideas=[BOLDER])
    for tagger in (loop, {"by": "model"}):
        with pytest.raises(Forbidden, match="the owner has tagged it"):
            say({"id": row(2, "mine"), "ideas": []}, **tagger)
        say(ideas=[{**BOLDER, "name": "something else"}], **tagger)
    assert ideas_of() == [BOLDER]


def test_a_denial_sticks_until_the_owner_names_that_idea():
    say({"id": row(2), "ideas": ["lr-up", "depth-up"]}, ideas=[BOLDER, DEEPER], by="model")
    say({"id": row(2), "denied": ["Add layers", "make it deeper"]}, {"id": row(2), "cleared": True})
    say({"id": row(2), "ideas": ["depth-up", "lr-up"]}, by="model")
    denied = ["depth-up", "make it deeper"]
    assert tags_of(2) == {"ideas": ["lr-up"], "by": f"{OWNER}/model", "denied": denied, "cleared": True}

    say({"id": row(2), "ideas": ["depth-up"]})
    assert (tags_of(2)["ideas"], tags_of(2)["denied"]) == (["depth-up"], ["make it deeper"])
    say({"id": row(2), "allowed": ["make it deeper"]})
    assert tags_of(2) == {"ideas": ["depth-up"], "by": OWNER, "cleared": True}


def test_undoing_a_tagger_brings_back_what_was_there_and_keeps_ideas_in_use():
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER], by="first")
    junk = [DEEPER, {"key": "junk", "name": "junk"}, {**BOLDER, "also": ["junk"]}]
    say({"id": row(2), "ideas": ["junk"]}, {"id": row(4), "ideas": ["junk"]}, ideas=junk, by="second")
    say({"id": row(3), "ideas": ["depth-up"]})

    assert "of 2 tries" in undo_tagger(campaign="lm", by=f"{OWNER}/second", actor=OWNER)

    assert (tags_of(2), tags_of(4)) == ({"ideas": ["lr-up"], "by": f"{OWNER}/first"}, None)
    assert ideas_of() == [BOLDER, DEEPER]
    assert [one["by"] for one in taggers_of(Campaign.objects.require("lm"))] == [OWNER, f"{OWNER}/first"]
    say({"id": row(4), "ideas": []}, by="second")
    assert tags_of(4)["by"] == f"{OWNER}/second"


def test_a_half_that_comes_later_gets_the_tag(rig):
    rig.start("sum-1", "lm")
    added, *rest = tried("sum-1", 1, "unroll the loop")
    rig.report(added)
    say({"id": row(1, "sum-1"), "ideas": ["lr-up"]}, ideas=[BOLDER])
    rig.report(*rest)
    assert tags_of(1, "sum-1")["ideas"] == ["lr-up"]


def test_a_new_row_or_tag_reads_none_of_the_runs_earlier_tags(rig):
    rig.start("sum-1", "lm")
    rig.report(*tried("sum-1", 1, "unroll the loop"))
    say({"id": row(1, "sum-1"), "ideas": []})
    with CaptureQueriesContext(connection) as queries:
        rig.report(*tried("sum-1", 2, "prefetch"), event("run_status", "sum-1", status="running"))
        say({"id": row(2, "sum-1"), "ideas": []})
    asked = [query["sql"] for query in queries if query["sql"].startswith("SELECT")]
    assert [sql for sql in asked if "tries_tagged" in sql and "NOT (" not in sql] == []
    assert tags_of(2, "sum-1")["ideas"] == []


def test_the_feed_brings_tags_and_a_guide_only_when_it_has_changed(rig):
    follower = Follower(rig, rig.start("sum-1", "lm"))
    assert "guides" not in follower.step()
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER], by="model")
    assert follower.fetch()["guides"] == follower.step()["guides"] == {"lm": {"ideas": [BOLDER]}}
    assert follower.items[row(2)]["tag"]["ideas"] == ["lr-up"]
    assert "guides" not in follower.step()
    undo_tagger(campaign="lm", by=f"{OWNER}/model", actor=OWNER)
    assert follower.step()["guides"] == {"lm": {}}
    assert follower.items[row(2)]["tag"] is None


def test_a_rig_is_told_as_corrections_only_the_tags_of_its_own_tries(rig):
    run = rig.start("sum-1", "lm")
    rig.report(*tried("sum-1", 1, "unroll the loop"))
    say({"id": row(1, "sum-1"), "ideas": []}, {"id": row(2), "ideas": []})
    told = corrections_page(rig=run.ledger.rig, after=0)["corrections"]
    assert [(one["run"], one["item"]["tag"]["ideas"]) for one in told] == [("sum-1", [])] * 2


def test_a_moved_or_renamed_run_keeps_its_tags_and_brings_its_ideas():
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER, DEEPER])
    corrections.move_run(run=Run.objects.with_origin().get(), to="elsewhere", actor=OWNER)
    corrections.rename_run(run=Run.objects.with_origin().get(), to="dawn", actor=OWNER)
    assert (ideas_of("elsewhere"), tags_of(2, "dawn")["ideas"]) == ([BOLDER], ["lr-up"])


@pytest.mark.parametrize("text", ["Project Nightingale", None])
def test_redaction_reaches_ideas_keys_quotes_and_denials(text):
    said = text or "stack two more blocks from Project Nightingale"
    key = said.lower().replace(" ", "-")
    ideas = [{"key": key, "name": said, "also": [f"as in {said}"]}, {**DEEPER, "opposite": key}]
    say({"id": row(3), "ideas": [key]}, {"id": row(2), "denied": [f"do {said}"]}, ideas=ideas)
    say({"id": row(4), "ideas": [], "outcome": "regress", "quote": "a little worse"})

    corrections.redact(pk=row(3), text=text, why="a secret", actor=OWNER)
    corrections.redact(pk=row(4), text="came out a little", why="a secret", actor=OWNER)

    held = [*Event.objects.values_list("data"), *Item.objects.values_list("tag"), ideas_of()]
    assert "nightingale" not in str(held).lower()
    assert "a little" not in str(held)
    assert tags_of(3)["ideas"] == [ideas_of()[0]["key"]] == [ideas_of()[1]["opposite"]]


def test_a_secret_in_an_idea_is_screened():
    say(ideas=[{"key": "login", "name": f"log in with ghp_{'a1B2' * 9}"}])
    assert "ghp_" not in str([ideas_of(), list(Event.objects.values_list("data"))])


def test_verify_finds_a_tag_and_ideas_that_no_event_gives():
    say({"id": row(2), "ideas": ["lr-up"]}, ideas=[BOLDER])
    folder, stray = Campaign.objects.require("lm"), QuerySet(Item).filter(pk=row(3))
    stray.update(tag={"ideas": []})
    folder.change_guide(ideas=[DEEPER])
    found = "; ".join(verify.differences())
    assert f"item {row(3)} differs from its corrections" in found
    assert "its ideas differ" in found
    stray.update(tag=None)
    folder.change_guide(ideas=[BOLDER])


def test_a_tag_goes_when_another_row_replaces_its_own():
    say({"id": row(2), "ideas": ["lr-up"]}, {"id": row(3), "ideas": ["depth-up"]}, ideas=[BOLDER, DEEPER])
    imported(text=LOG.replace("a000003\t0.95\tdiscard\tstack", "c000003\t0.95\tdiscard\tdrop"), replace=True)
    assert (tags_of(2)["ideas"], tags_of(3)) == (["lr-up"], None)


def test_the_owners_denial_outlasts_the_undoing_of_the_same_denial():
    say({"id": row(2), "denied": ["go deeper"]}, by="model")
    say({"id": row(2), "denied": ["go deeper"]})
    undo_tagger(campaign="lm", by=f"{OWNER}/model", actor=OWNER)
    assert tags_of(2) == {"denied": ["go deeper"]}
