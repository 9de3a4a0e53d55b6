import pytest

from kb.answers import TRY_RANKED
from kb.protocol.times import now_stamp
from tests.cast import created, note


def refs(response):
    return [item["ref"] for item in response.json()["items"]]


def test_search_needs_every_word_and_gives_the_newest_change_first(owner, example_run):
    assert refs(owner.get("/v1/kb/search", {"q": "VECTOR load"})) == ["final", "a-11110004", "x-0002"]


def test_search_takes_comma_separated_filters_and_pages(owner, example_run):
    query = {
        "kinds": "experiment,attempt",
        "outcomes": "regress, won",
        "campaigns": "sum-speed,other",
        "run": "sum-1",
    }

    first = owner.get("/v1/kb/search", query | {"limit": 2})
    rest = owner.get("/v1/kb/search", query | {"offset": 2})

    assert (refs(first), first.json()["more"]) == (["a-11110004", "x-0001"], True)
    assert (refs(rest), rest.json()["more"]) == (["a-11110003"], False)


def test_a_question_that_finds_nothing_is_pointed_to_ranked_search(owner, example_run):
    question = {"q": "did anyone unroll these loops?"}

    assert owner.get("/v1/kb/search", question).json()["hint"] == TRY_RANKED
    best = owner.get("/v1/kb/search", question | {"mode": "ranked"}).json()["items"][0]
    marked = {best["excerpt"][start:end].lower() for start, end in best["marks"]}
    assert marked & {"unroll", "unrolling", "loop"}


def test_tried_answers_with_a_tally(owner, example_run):
    answer = owner.get("/v1/kb/tried", {"q": "unroll the loop by 16"}).json()

    assert answer["tally"]["tries"] == 1
    assert answer["items"][0]["outcome"] == "regress"


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("search?limit=0", "limit"),
        ("search?limit=101", "limit"),
        ("search?kinds=poem", "kinds"),
        ("search?outcomes=glory", "outcomes"),
        ("search?mode=psychic", "mode"),
        ("search?q=" + "q" * 301, "q"),
        ("search?q=a%00b", "q"),
        ("tried", "q"),
        ("items?after=-1", "after"),
        ("items?kind=poem", "kind"),
        ("items?run=%00", "run"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_parameter_is_named(owner, path, field):
    response = owner.get(f"/v1/kb/{path}")

    assert response.status_code == 400
    assert response.json()["error"].startswith(field)


@pytest.mark.parametrize(
    "path", ["kb/items/999", "kb/items/" + "9" * 30, "kb/items/x", "kb/search/", "nothing"]
)
def test_what_is_not_there_is_a_json_404(owner, path):
    response = owner.get(f"/v1/{path}")

    assert (response.status_code, list(response.json())) == (404, ["error"])


def test_items_are_listed_in_seq_order_from_a_cursor(owner, example_run):
    query = {"campaign": "sum-speed", "run": "sum-1", "kind": "note", "limit": 3}

    first = owner.get("/v1/kb/items", query)
    rest = owner.get("/v1/kb/items", query | {"after": first.json()["next"]})

    assert (refs(first), first.json()["more"]) == (["1", "2", "3"], True)
    assert (refs(rest), rest.json()["more"]) == (["rn-1"], False)


@pytest.mark.parametrize(
    "path",
    [
        "kb/folders",
        "kb/search?q=same",
        "kb/search?q=same&mode=ranked",
        "kb/items",
        "rigs",
        "rigs/rig-c/view",
        "commands",
    ],
)
def test_query_counts_stay_level_as_rows_grow(owner, rig, count_queries, path):
    def grow(number):
        rig.assign(f"r{number}", f"c{number}")
        rig.report(created(f"r{number}", f"c{number}"), note(f"r{number}", 1, "same words"))

    def warm_count():
        owner.get(f"/v1/{path}")
        return count_queries(lambda: owner.get(f"/v1/{path}"))

    grow(0)
    few = warm_count()
    for number in range(1, 12):
        grow(number)

    assert warm_count() <= few


def test_items_are_narrowed_by_campaigns(owner, rig):
    for name in ("one", "two", "three"):
        rig.start(f"{name}-1", name)

    listed = owner.get("/v1/kb/items", {"campaigns": "one,three"}).json()["items"]

    assert [item["campaign"] for item in listed] == ["one", "three"]


def test_an_event_dated_next_year_does_not_pin_its_folders_time(owner, rig):
    rig.start("sum-1", "sum")
    rig.report(note("sum-1", 1, "the clock is wrong", at="2999-01-01T00:00:00.000Z"))

    [folder] = owner.get("/v1/kb/folders").json()["folders"]

    assert folder["updated_at"] <= now_stamp()
