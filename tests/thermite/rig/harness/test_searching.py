import pytest

from tests.thermite.rig.cast import past

BOTH = ("sum-speed", "other")


@pytest.fixture
def search(rig):
    lane = rig.trial()
    return lambda query="", **more: rig.call(lane, "search_past_research", query=query, **more)


def refs(answer):
    return [item["ref"] for item in answer["items"]]


def past_attempt(number, title, **changes):
    verdict = {"verdict": "regress", "delta": -0.02}
    body = f"{title}\nVerdict: regress (-2.00%)"
    said = {"title": title, "body": body, "verdict": verdict, "outcome": "regress", "sub": None}
    return past(number, kind="attempt", ref=f"a-{number}", link=f"a-{number}", **said, **changes)


def test_every_word_must_match_and_the_newest_change_comes_first(rig, search):
    rig.receive(
        past(1, body="ÉCOLE of vector loads" + "." * 5000), past(2, body="vector"), past(3, kind="claim")
    )
    rig.receive(past(2, seq=9, body="Vectorised LOADS"))

    assert refs(search("vector loads")) == ["2", "1"]
    assert refs(search(kinds=["claim"])) == ["3"]
    assert (search(limit=1)["matched"], refs(search(limit=1))) == (3, ["2"])
    answer = search("école")
    assert list(answer) == ["note", "folders", "matched", "items"]
    [item] = answer["items"]
    assert " ".join(item) == "file campaign rig run kind ref sub by at updated_at url title text"
    assert len(item["text"]) == 4000
    assert "." * 5000 in (rig.folder / item["file"]).read_text()


def test_a_sentence_finds_nothing_by_words_and_is_pointed_to_ranked(rig, search):
    rig.receive(past(1, body="Unrolling stops paying"), past(2, body="Threads help"))
    question = "does it pay to unroll a loop"

    assert "ranked" in search(question)["advice"]
    [hit] = search(question, mode="ranked")["items"]
    assert [hit["excerpt"][start:end] for start, end in hit["marks"]] == ["Unrolling", "paying"]


def test_a_revoked_folder_gives_no_hit_and_no_try(rig, search):
    rig.receive(past(1), past_attempt(2, "Prefetch two lines ahead", campaign="other"), folders=BOTH)
    ask = rig.trial(2)
    assert rig.call(ask, "tried", idea="prefetch lines ahead")["tally"]["tries"] == 1
    rig.receive()

    assert (search()["folders"], refs(search())) == (["sum-speed"], ["1"])
    assert rig.call(ask, "tried", idea="prefetch lines ahead")["tally"]["sentence"] == "nothing like it"


def test_tried_covers_the_run_itself_which_the_search_leaves_out(rig, search):
    rig.receive(past_attempt(1, "Prefetch two lines ahead"), past_attempt(2, "Use huge pages"))
    lane = rig.trial(2)
    mine = rig.call(lane, "submit_attempt", hypothesis="Prefetch two cache lines ahead")
    assert mine["tried"]["tally"]["sentence"] == "tried 1 time in 1 run: 0 won, 1 worse"
    assert mine.text.splitlines()[0] == "a-0001"

    rig.record("verdict", {"attempt": mine["id"], "verdict": "win_confirmed", "delta": 0.1})
    rig.call(lane, "note", kind="lesson", text="Latency hides", about={"type": "attempt", "id": mine["id"]})
    answer = rig.call(lane, "propose_experiment", title="Prefetch two lines ahead")["tried"]

    assert answer["tally"]["sentence"] == "tried 2 times in 2 runs: 1 won, 1 worse"
    assert {item["run"]: item["reason"] for item in answer["items"]} == {
        "sum-1": None,
        "sum-2": "Latency hides",
    }
    assert answer["related"] == []
    assert refs(search("prefetch")) == ["a-1"]


def test_a_blank_limit_or_mode_on_the_route_takes_its_default(links):
    links.harness.post("/v1/runs/sum-2/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})

    assert links.harness.get("/v1/knowledge", run="sum-2", q="", kinds="", limit="", mode="")["matched"] == 1
