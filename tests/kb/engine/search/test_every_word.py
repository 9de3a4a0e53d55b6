from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.engine.search import Document, Scope, matches, query_words
from tests.kb.engine.search.corpus import by_the_rule, document, index_of, keys, new_index, queries, texts

FOLDERS = st.sampled_from(["speed", "size", "loss"])
KINDS = st.sampled_from(["note", "attempt"])
documents = st.builds(
    Document,
    key=st.integers(1, 25),
    seq=st.integers(1, 1000),
    title=texts,
    body=texts,
    folder=FOLDERS,
    run=st.just("run-1"),
    kind=KINDS,
    outcome=st.none(),
)
scopes = st.builds(Scope, st.none() | st.lists(FOLDERS), st.none(), st.none() | st.lists(KINDS), st.none())


def inside(document, scope):
    return (scope.folders is None or document.folder in scope.folders) and (
        scope.kinds is None or document.kind in scope.kinds
    )


@settings(max_examples=60, deadline=None)
@given(st.lists(st.lists(documents, min_size=1, max_size=3), min_size=10, max_size=20), st.data())
def test_the_index_answers_by_the_rule_through_replacements_removals_and_merges(batches, data):
    index, held = new_index(), {}
    for batch in batches:
        index.add(batch)
        held |= {document.key: document for document in batch}
        if data.draw(st.integers(0, 9)) == 9:
            index.remove([key for key, document in held.items() if document.folder == batch[0].folder])
            held = {key: document for key, document in held.items() if document.folder != batch[0].folder}
    newest_first = sorted(held.values(), key=lambda document: (document.seq, document.key), reverse=True)

    for _ in range(6):
        query = data.draw(queries([f"{d.title} {d.body}" for batch in batches for d in batch]))
        scope, offset = data.draw(scopes), data.draw(st.integers(0, 2))
        expected = [d for d in newest_first if by_the_rule(query, d.title, d.body) and inside(d, scope)]

        counted = index.every_word(query, scope, limit=3, offset=offset, count=True)
        quick = index.every_word(query, scope, limit=3, offset=offset)

        assert keys(counted) == keys(quick) == [d.key for d in expected[offset : offset + 3]]
        assert counted.more == quick.more == (len(expected) > offset + 3)
        assert counted.total == len(expected)
        assert counted.facets["folder"] == Counter(d.folder for d in expected)
        for d in newest_first:
            assert matches(query, title=d.title, body=d.body) == by_the_rule(query, d.title, d.body)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("LR=3E-4", [1]),
        ("c++", [1]),
        ("100%", [2]),
        ("a_b", [2]),
        ('"open', [3]),
        ("NOT", [3]),
        ("学习", [4]),
        ("STRASSE", [4]),
        ("ecto 3e", [1]),
        ("vectorlr", []),
        ("\0\0", []),
        ("\ud800\ud800", []),
        ("x", [4, 3, 2, 1]),
    ],
)
def test_punctuation_and_operators_are_plain_characters(query, expected):
    index = index_of(
        document(1, "lr=3e-4 in C++", title="Vector"),
        document(2, "100% of a_b"),
        document(3, 'axb 1000 "open knots'),
        document(4, "降低学习率 Straße"),
    )

    assert keys(index.every_word(query, limit=10)) == expected


def test_only_the_first_eight_words_of_two_characters_count():
    assert query_words("x aa bb y cc dd ee ff gg HH ii") == ["aa", "bb", "cc", "dd", "ee", "ff", "gg", "hh"]


def test_a_facet_is_counted_without_its_own_filter_but_never_outside_the_folders():
    index = index_of(
        document(1, "tying", kind="attempt", outcome="won"),
        document(2, "tying", kind="attempt", outcome="regress", run="speed-2"),
        document(3, "tying"),
        document(4, "tying", kind="attempt", outcome="broken", folder="secret", run="secret-1"),
    )

    for search in (index.every_word, index.ranked):
        found = search("tying", Scope(folders=["speed"], kinds=["attempt"]), limit=10, count=True)

        assert found.total == 2
        assert found.facets == {
            "folder": {"speed": 2},
            "run": {"speed-1": 1, "speed-2": 1},
            "kind": {"attempt": 2, "note": 1},
            "outcome": {"regress": 1, "won": 1},
        }


def test_a_word_is_found_at_the_far_end_of_a_large_vocabulary():
    index = index_of(*(document(key, " ".join(f"step{key}x{n}" for n in range(400))) for key in range(100)))

    assert index.every_word("step", limit=1, count=True).total == 100
    assert keys(index.every_word("step p99x399", limit=5)) == [99]
