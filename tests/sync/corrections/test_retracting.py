import pytest

from briefings.start import Picks, start_run
from grants.granting import grant
from grants.models import AuditEntry
from kb.models import Item, Run
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.verify import differences
from tests.cast import created, event, item, note
from tests.sync.corrections.conftest import pk, tried
from tests.sync.follower import Follower

WHY = {"why": "the benchmark was broken"}
LOG = b"commit\tloss\tstatus\tdescription\na1\t3.0\tkeep\tbaseline\nb2\t3.2\tdiscard\tweight tying\n"


def correct(owner, what, kind, ref, status=200):
    response = owner.post(f"/v1/kb/items/{pk(kind, ref)}/{what}", WHY)
    assert response.status_code == status, response.content
    return response.json()


def found(owner, **asked):
    return {(one["kind"], one["ref"]) for one in owner.get("/v1/kb/search", asked).json()["items"]}


def retracted():
    return set(Item.objects.filter(retracted__isnull=False).values_list("kind", "ref"))


@pytest.mark.parametrize(("kind", "ref"), [("experiment", "x-1"), ("attempt", "a-1")])
def test_either_half_of_a_try_leaves_search_with_the_other_and_comes_back(owner, run, kind, ref):
    halves = {("experiment", "x-1"), ("attempt", "a-1")}

    correct(owner, "retract", kind, ref)

    assert found(owner, q="unroll") == found(owner, q="unroll", mode="ranked") == set()
    assert found(owner, q="unroll", retracted=True) == halves
    read = owner.get(f"/v1/kb/items/{pk('attempt', 'a-1')}").json()
    assert (read["retracted"]["why"], read["retracted"]["by"]) == (WHY["why"], "owner:api")
    assert read["history"][-1]["kind"] == "item_retracted"

    correct(owner, "reinstate", kind, ref)

    assert found(owner, q="unroll") == halves
    assert not Item.objects.filter(doubted__isnull=False).exists()


def test_retracted_items_are_not_counted_among_the_facets(owner, run):
    correct(owner, "retract", "attempt", "a-1")

    def kinds(**more):
        return owner.get("/v1/kb/search", {"q": "unroll", "mode": "ranked", **more}).json()["facets"]["kind"]

    assert kinds() == {}
    assert kinds(retracted=True) == {"attempt": 1, "experiment": 1}


def test_a_try_measured_against_a_retracted_keep_is_doubted_even_if_it_comes_later(owner, rig, run):
    answer = correct(owner, "retract", "experiment", "x-1")
    rig.report(*tried("sum-1", 3, "align the buffer", against="a-1"))

    assert answer["doubted"] == sorted([pk("experiment", "x-2"), pk("attempt", "a-2")])
    for half in (item("attempt", "a-2"), item("experiment", "x-2"), item("attempt", "a-3")):
        assert half.as_json()["doubted"] == [pk("attempt", "a-1")]


@pytest.mark.parametrize(("kind", "ref"), [("claim", "c-1"), ("source", "s-1")])
def test_what_rests_on_a_retracted_claim_or_source_is_doubted(owner, run, kind, ref):
    correct(owner, "retract", kind, ref)

    assert item("finding", "f-1").doubted == item("hypothesis", "h-1").doubted == [pk(kind, ref)]
    assert item("note", "1").doubted is None


def test_the_attempt_that_a_retracted_experiment_gets_later_is_retracted_too(owner, rig, run):
    added, *rest = tried("sum-1", 3, "align the buffer")
    rig.report(added)
    correct(owner, "retract", "experiment", "x-3")

    for one in rest:
        rig.report(one)

    assert retracted() == {("experiment", "x-3"), ("attempt", "a-3")}
    assert found(owner, q="align") == set()


def test_a_retracted_run_takes_its_later_items_and_spares_single_retractions(owner, rig, run):
    correct(owner, "retract", "note", "1")
    assert owner.post("/v1/campaigns/sum/runs/sum-1/retract", WHY).status_code == 200
    rig.report(note("sum-1", 2, "later"))

    assert found(owner) == set()
    assert "reinstate the run" in correct(owner, "reinstate", "note", "2", status=409)["error"]

    owner.post("/v1/campaigns/sum/runs/sum-1/reinstate", WHY)

    assert retracted() == {("note", "1")}
    assert Run.objects.get().retracted is None


def test_a_run_name_on_two_rigs_needs_the_rig(owner, other_rig, run):
    other_rig.start("sum-1", "sum")

    assert owner.post("/v1/campaigns/sum/runs/sum-1/retract", WHY).json()["error"].startswith("rig: ")
    owner.post("/v1/campaigns/sum/runs/sum-1/retract", {**WHY, "rig": "rig-d"})

    assert [one.ledger.rig.name for one in Run.objects.filter(retracted__isnull=False)] == ["rig-d"]


def test_it_needs_a_reason_and_is_audited_once(owner, run):
    assert owner.post(f"/v1/kb/items/{pk('note', '1')}/retract", {"why": " "}).status_code == 400
    assert owner.post("/v1/kb/items/999999/retract", WHY).status_code == 404

    correct(owner, "retract", "note", "1")
    correct(owner, "retract", "note", "1")

    [entry] = AuditEntry.objects.filter(action="item_retracted")
    assert (entry.actor, entry.details["why"]) == ("owner:api", WHY["why"])


def test_a_rig_cannot_correct_through_its_own_events(rig, run):
    items = [{"kind": "note", "ref": "1"}]
    rig.report(event("item_retracted", "sum-1", ledger=run.ledger_id, why="mine", items=items))

    assert retracted() == set()


def test_the_feed_sends_what_is_retracted_or_doubted_again(owner, other_rig, run):
    follower = Follower(other_rig, other_rig.start("sum-2", "sum"))
    follower.sync()

    correct(owner, "retract", "attempt", "a-1")
    arrived = {one["ref"]: one for one in follower.sync()}

    assert arrived.keys() == {"x-1", "a-1", "x-2", "a-2"}
    assert arrived["a-1"]["retracted"]["why"] == WHY["why"]
    assert arrived["a-2"]["body"].startswith("Doubted: ")


def test_a_rig_hears_only_of_corrections_that_concern_it(owner, rig, other_rig, run):
    def heard(who, after=0):
        return who.client.get(f"/v1/rigs/{who.name}/corrections", {"after": after}).json()

    other_rig.start("other-1", "other")
    correct(owner, "retract", "note", "1")
    assert heard(other_rig)["corrections"] == []
    [own] = heard(rig)["corrections"]
    assert (own["ref"], own["item"]["retracted"]["why"]) == ("1", WHY["why"])
    assert heard(rig, heard(rig)["next"])["corrections"] == []

    grant(campaign="other", reads="sum", actor="test")
    start_run(campaign="other", rig="rig-d", run="b", picks=Picks(past=[pk("finding", "f-1")]), actor="test")
    owner.delete("/v1/campaigns/other/reads/sum")
    other_rig.report(created("b", "other"), event("run_status", "other-1", status="closed"))

    assert correct(owner, "retract", "finding", "f-1")["briefed"] == ["b"]
    page = heard(other_rig)
    assert [(one["ref"], one["item"], one["briefed"]) for one in page["corrections"]] == [
        ("f-1", None, ["b"])
    ]
    assert page["folders"] == {"other-1": [], "b": ["other"]}


def test_after_a_move_those_who_read_only_the_old_folder_lose_the_run(owner, other_rig, run):
    import_log(ImportRequest(name="results.tsv", content=LOG, campaign="sum", actor="test"))
    follower = Follower(other_rig, other_rig.start("sum-2", "sum"))
    follower.sync()

    assert owner.post("/v1/campaigns/sum/runs/results.tsv/move", {"to": "lm"}).status_code == 200
    follower.sync()

    assert {one["run"] for one in follower.items.values()} == {"sum-1"}
    assert follower.holds_exactly(["sum"])
    assert found(owner, q="tying", campaigns="sum") == set()
    assert found(owner, q="tying", campaigns="lm") == {("experiment", "x-2"), ("attempt", "a-2")}
    assert item("run", "results.tsv", "results.tsv").title.endswith(", lm")
    assert owner.post("/v1/campaigns/sum/runs/sum-1/move", {"to": "lm"}).status_code == 409


def test_an_archived_campaign_is_unlisted_and_readable(owner, run):
    def listed(**asked):
        return [one["campaign"] for one in owner.get("/v1/kb/folders", asked).json()["folders"]]

    assert owner.put("/v1/campaigns/sum/archived").status_code == 200
    assert (listed(), listed(archived=True)) == ([], ["sum"])
    assert found(owner, q="coarse", campaigns="sum") == {("note", "1")}

    owner.delete("/v1/campaigns/sum/archived")
    assert listed() == ["sum"]


def test_verify_finds_a_mark_that_no_correction_gave(run):
    rows = Item._base_manager.filter(kind="note")
    rows.update(doubted=[1])

    assert list(differences()) == [
        f"ledger rig-c/ledger-1: item {pk('note', '1')} differs from its corrections"
    ]
    rows.update(doubted=None)
