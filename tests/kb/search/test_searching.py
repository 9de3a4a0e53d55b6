import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from kb.models import Item
from kb.search import Query, search
from tests.cast import event
from tests.kb.engine.search.corpus import by_the_rule, queries, texts
from tests.kb.search.finding import notes, refs

MODES = pytest.mark.parametrize("mode", ["words", "ranked"])
sources = st.tuples(st.sampled_from(["speed-1", "secret-1"]), st.sampled_from("abcdefgh"), texts, texts)


def test_search_answers_by_the_rule_over_whatever_rigs_report(speed):
    started = speed.cursor

    @settings(max_examples=20)
    @given(st.lists(st.lists(sources, min_size=1, max_size=3), min_size=8, max_size=10), st.data())
    @transaction.atomic
    def check(reports, data):
        speed.cursor = started
        for report in reports:
            speed.report(
                *(
                    event("source_fetched", run, source=ref, url="u", title=title, text=text)
                    for run, ref, title, text in report
                )
            )
        items = list(Item.objects.with_origin().order_by("-seq"))
        for _ in range(10):
            q = data.draw(queries([f"{item.title} {item.body}" for item in items]))
            campaigns = data.draw(st.sampled_from([None, ["speed"]]))
            expected = [
                item
                for item in items
                if by_the_rule(q, item.title, item.body)
                and (not campaigns or item.campaign.name in campaigns)
            ]

            results = search(Query(q=q, campaigns=campaigns, limit=100), facets=True)

            assert [hit.item for hit in results.hits] == expected
            assert results.total == len(expected)
        transaction.set_rollback(True)

    check()


def test_a_changed_item_is_found_once_by_its_new_text_and_comes_first(speed):
    speed.report(event("research_digest", "speed-1", report="unrolling pays"), *notes("unrolling stops"))
    speed.report(event("research_digest", "speed-1", report="unrolling is over"))

    assert refs("unrolling") == ["digest", "1"]
    assert refs("pays") == refs("pays", mode="ranked") == []


@MODES
def test_nothing_comes_from_outside_the_campaigns_named(speed, mode):
    speed.report(*notes("weight tying"), *notes("weight tying", run="secret-1", first=2))

    results = search(Query(q="tying", mode=mode, campaigns=["speed", "unknown"]), facets=True)
    nothing = search(Query(q="tying", mode=mode, campaigns=[]), facets=True)

    assert [hit.item.campaign.name for hit in results.hits] == ["speed"]
    assert results.facets == {
        "folder": {"speed": 1},
        "run": {"speed-1": 1},
        "kind": {"note": 1},
        "outcome": {},
    }
    assert (nothing.hits, nothing.total, any(nothing.facets.values())) == ([], 0, False)


@MODES
def test_filters_narrow_by_kind_outcome_and_run(speed, mode):
    speed.report(
        *notes("tying"),
        event("attempt_recorded", "a-1", run="speed-1", lane="lane-1", hypothesis="tying"),
        event("attempt_recorded", "a-2", run="secret-1", lane="lane-1", hypothesis="tying"),
    )
    speed.report(event("verdict", "a-1", verdict="regress"))

    assert refs("tying", mode=mode, kinds=["note"]) == ["1"]
    assert refs("tying", mode=mode, outcomes=["regress"]) == ["a-1"]
    assert refs("tying", mode=mode, outcomes=["open"]) == refs("tying", mode=mode, run="secret-1") == ["a-2"]


def test_a_sentence_finds_by_rank_what_every_word_misses_and_marks_it(speed):
    speed.report(*notes("Unrolling past 8 stops paying", "The cache is cold"))
    question = "does it pay to unroll further?"

    (hit,) = search(Query(q=question, mode="ranked")).hits

    assert refs(question) == []
    assert [text for text, marked in hit.excerpt.parts() if marked] == ["Unrolling", "paying"]
    assert hit.title.marks[0] == (0, 9)


@MODES
@pytest.mark.parametrize("count", [1, 40])
def test_a_search_takes_three_queries_however_many_hits(speed, django_assert_num_queries, mode, count):
    speed.report(*notes(*["tying"] * count))
    query = Query(q="tying", mode=mode, limit=100)
    search(query, facets=True)  # fills the cache

    with django_assert_num_queries(3):
        answers = [hit.item.as_json() for hit in search(query, facets=True).hits]

    assert len(answers) == count


def test_results_as_json_are_the_hits_with_an_excerpt_only_when_ranked(speed):
    speed.report(*notes("tying", "weight tying"))
    plain, ranked = (search(Query(q="tying", mode=mode)) for mode in ("words", "ranked"))

    assert plain.as_json() == [hit.item.as_json() for hit in plain.hits]
    assert [(item["ref"], item["excerpt"][:5], item["marks"]) for item in ranked.as_json()] == [
        ("1", "tying", ((0, 5),)),
        ("2", "weigh", ((7, 12),)),
    ]


@MODES
def test_a_nul_in_a_query_or_a_filter_finds_nothing(speed, mode):
    assert refs("zz\0zz", mode=mode) == refs("", mode=mode, campaigns=["\0"], run="\0") == []


@pytest.mark.parametrize(
    "fields",
    [{"q": "x" * 301}, {"limit": 0}, {"limit": 101}, {"offset": -1}, {"kinds": ["memo"]}, {"mode": "fuzzy"}],
    ids=lambda fields: next(iter(fields)),
)
def test_a_query_past_its_limits_is_refused_by_field(fields):
    with pytest.raises(ValidationError) as refusal:
        Query(**fields)

    assert refusal.value.errors()[0]["loc"][0] in fields
