import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.engine.search import Scope, query_terms, terms_of
from tests.kb.engine.search.corpus import document, index_of, keys, new_index, texts


def plain_bm25(query, documents):
    bags = {d.key: terms_of(d.title) * 3 + terms_of(d.body) for d in documents}
    mean = sum(map(len, bags.values())) / len(bags)
    scores = {}
    for term in query_terms(query):
        holders = {key: bag for key, bag in bags.items() if term in bag}
        idf = math.log(1 + (len(bags) - len(holders) + 0.5) / (len(holders) + 0.5))
        for key, bag in holders.items():
            times = bag.count(term)
            gain = idf * times * 2.2 / (times + 1.2 * (0.25 + 0.75 * len(bag) / mean))
            scores[key] = scores.get(key, 0) + gain
    return scores


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 15), texts, texts), min_size=10, max_size=25), texts)
def test_scores_are_bm25_however_the_documents_arrived(versions, words):
    query, piecemeal, held = f"vector {words}", new_index(), {}
    for seq, (key, title, body) in enumerate(versions):
        held[key] = document(key, body, title=title, seq=seq)
        piecemeal.add([held[key]])

    found = piecemeal.ranked(query, limit=100)

    assert dict(found.matches) == pytest.approx(plain_bm25(query, held.values()))
    assert found.matches == index_of(*held.values()).ranked(query, limit=100).matches
    assert found.matches == sorted(found.matches, key=lambda m: (m.score, held[m.key].seq), reverse=True)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("unrolled loops", "unrolling the loop"),
        ("matrix", "MATRIX_LR=1"),
        ("warmup", "warmupSteps"),
        ("swiglu", "SwiGLU"),
        ("fp 16", "fp16"),
        ("4e-2", "0.02->0.040"),
        ("1000", "1,000 steps"),
        ("cafe", "Café"),
        ("学习率太高", "降低学习率之后"),
        ("率", "学习率"),
        ("to be", "to be or not"),
    ],
)
def test_other_forms_of_a_word_are_found(query, text):
    index = index_of(document(1, text), document(2, "another matter: 高 4 2"))

    assert keys(index.ranked(query, limit=10)) == [1]


def test_a_rare_word_and_a_title_weigh_more():
    index = index_of(
        document(1, "cache misses", title="prefetch"),
        document(2, "prefetch misses", title="cache"),
        *(document(key, "loop misses", title="cache") for key in (3, 4, 5)),
    )

    assert keys(index.ranked("prefetch loop", limit=3)) == [1, 2, 5]


def test_pages_follow_one_another():
    index = index_of(*(document(key, "loop " * (key % 3 + 1)) for key in range(1, 8)))

    pages = [index.ranked("loop", limit=3, offset=offset) for offset in (0, 3, 6, 9)]

    assert [keys(page) for page in pages] == [[5, 2, 7], [4, 1, 6], [3], []]
    assert [page.more for page in pages] == [True, True, False, False]


def test_a_folder_outside_the_scope_does_not_sway_scores():
    own = [document(1, "weight tying"), document(2, "weight decay")]
    crowded = index_of(*own, *(document(key, "tying knots", folder="secret") for key in range(3, 9)))
    scope = Scope(folders=["speed"])

    assert crowded.ranked("weight tying", scope, limit=9) == index_of(*own).ranked("weight tying", limit=9)


def test_meaning_adds_close_documents_and_does_not_punish_those_without_a_vector():
    index = index_of(
        document(1, "faster loop"),
        document(2, "faster loop"),
        document(3, "quicker iteration"),
        document(4, "lunch"),
        document(5, "quicker iteration", folder="secret"),
    )
    cosines = np.array([0, 0.6, np.nan, 0.7, 0.1, 0.9])

    found = index.ranked("faster loop", Scope(folders=["speed"]), limit=10, closeness=cosines.take)

    assert keys(found) == [2, 1, 3]
