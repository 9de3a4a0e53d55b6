import pytest

from briefings.entries import handed_items
from briefings.models import Command
from briefings.start import LEFT_OUT, NOT_READABLE
from kb.models import Item
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import event, item


@pytest.fixture
def start(owner, other_rig, example_run):
    """Starts a run of the campaign `next`, which reads the example's folder."""
    owner.post("/v1/campaigns", {"campaign": "next", "mode": "goal", "goal": "Go faster"})
    owner.put("/v1/campaigns/next/reads/sum-speed")
    return lambda **wanted: owner.post("/v1/campaigns/next/runs", {"rig": "rig-d", **wanted})


def ids(*keys):
    return [item(kind, ref).pk for kind, ref in keys]


def payload():
    return Command.objects.latest("pk").payload


def test_runs_are_numbered_and_start_from_the_newest_version(owner, start):
    first = start()
    assert owner.post("/v1/campaigns", {"campaign": "next", "mode": "research"}).json()["version"] == 2

    second = start().json()

    assert (first.status_code, first.json()["run"]) == (201, "next-1")
    assert second == {
        "started": True,
        "campaign": "next",
        "rig": "rig-d",
        "run": "next-2",
        "command": Command.objects.latest("pk").uid,
    }
    assert payload()["contract"] == {"campaign": "next", "version": 2, "mode": "research"}


def test_an_unsaved_campaign_starts_from_its_newest_assignment(owner, rig):
    rig.assign("c-1", "c", seed={"repo": "sum"}, queue=[{"title": "not copied"}])

    owner.post("/v1/campaigns/c/runs", {"rig": "rig-c"})

    assert (payload()["run"], payload()["seed"], "queue" in payload()) == ("c-2", {"repo": "sum"}, False)


def test_ticked_items_become_the_briefing_in_order_and_in_controls_words(start):
    start(past=ids(("finding", "f-1"), ("note", "1")))

    finding, note = payload()["briefing"]
    assert finding["text"] == item("finding", "f-1").body
    assert note == {
        "text": "Unrolling past 8 stops paying here: the loop waits on memory reads, not on instructions.",
        "from": {"campaign": "sum-speed", "run": "sum-1", "kind": "note", "ref": "1"},
    }


def test_ticked_experiments_join_the_queue_after_the_copied_ones(start):
    start(
        queue_from={"rig": "rig-c", "run": "sum-1"},
        past=ids(("experiment", "x-0001"), ("experiment", "x-0002")),
    )

    copied, ticked = payload()["queue"]
    assert copied == {
        "title": "Use vector loads",
        "by": "owner",
        "state": "queued",
        "from": {"run": "sum-1", "id": "x-0002"},
    }
    assert ticked["details"] == (
        "Sixteen accumulators.\nResult: should be faster.\n"
        "In sum-1 (sum-speed) it was tried: attempt a-11110003 (submitted), regress (-3.10%)."
    )
    assert (ticked["why"], ticked["family"]) == ("Fewer branches", "unroll")


def test_an_experiment_without_a_result_says_only_where_it_is_from(start):
    start(past=ids(("experiment", "x-0002")))

    assert payload()["queue"][0]["details"] == "From sum-1 (sum-speed)."


def test_long_items_are_cut_to_fit_and_keep_their_ending(rig, start):
    long = "w" * 9000
    rig.report(
        event(
            "experiment_added", "sum-1", id="x-9", title=long, details=long, why=long, family=long, by=long
        ),
        event("research_final", "sum-1", report=long),
    )

    assert start(past=ids(("experiment", "x-9"), ("report", "final"))).status_code == 201
    assert payload()["queue"][0]["details"].endswith("…\nFrom sum-1 (sum-speed).")
    assert len(payload()["briefing"][0]["text"]) == 4000


def test_a_dead_end_given_as_background_stays_out_of_the_queue(start):
    start(background=ids(("experiment", "x-0001")))

    assert "queue" not in payload()
    assert payload()["briefing"][0]["text"].endswith("regress (-3.10%).")


@pytest.mark.parametrize("flaw", ["not granted", "not a kind to start from", "no such item"])
def test_an_item_that_the_campaign_may_not_start_from_stops_the_start(owner, start, flaw):
    if flaw == "not granted":
        owner.delete("/v1/campaigns/next/reads/sum-speed")
    past = (
        [10**30]
        if flaw == "no such item"
        else ids(("note", "1") if flaw == "not granted" else ("trial", "t-0001"))
    )

    response = start(past=past)

    assert (response.status_code, response.json()) == (400, {"error": NOT_READABLE})
    assert not Command.objects.exists()


def test_a_queue_is_copied_only_from_a_folder_that_the_campaign_reads(owner, start):
    owner.delete("/v1/campaigns/next/reads/sum-speed")

    assert start(queue_from={"rig": "rig-c", "run": "sum-1"}).status_code == 400


def test_a_try_starts_without_what_was_ticked_and_says_so(start):
    answer = start(agents=False, past=ids(("note", "1"), ("experiment", "x-0001"))).json()

    assert answer["notice"] == LEFT_OUT
    assert payload()["agents"] is False
    assert not {"queue", "briefing"} & set(payload())


def test_an_imported_dead_end_comes_without_its_other_columns(owner, start):
    log = b"commit\tloss\tstatus\tdescription\nc1\t2.0\tkeep\tbaseline\nc2\t2.2\tdiscard\ttie weights\n"
    import_log(ImportRequest(name="log.tsv", content=log, campaign="next", actor="test"))

    start(background=[item("experiment", "x-2", run="log.tsv").pk])

    assert payload()["briefing"][0]["text"] == (
        "tie weights\nIt was tried: attempt a-2 (self-reported), discard (-10.00%)."
    )


def test_a_suggestion_of_next_is_queued_with_its_evidence(owner, start):
    first = owner.get("/v1/campaigns/next/next").json()["next"][0]

    start(next=first["tries"][:1])

    [queued] = payload()["queue"]
    assert queued["details"].endswith(first["why"])

    # This win is an attempt with no experiment. A correction still reaches the queue that holds it.
    assert [one.kind for one in handed_items(payload(), Item.objects.all())] == ["attempt"]
    owner.post(f"/v1/kb/items/{first['tries'][0]}/redact", {"why": "private"})
    assert queued["title"] not in str(payload()["queue"])
