"""Awkward texts and queries, and an index to put them in."""

import sqlite3

from hypothesis import strategies as st

from kb.engine.search import Document, Index, SqliteStore

AWKWARD = [
    *("lr=3e-4", "C++", "100%", "a_b", "axb", '"open', "NOT", "not", "OR", "a*", "(x)", "\\", "'", "%%"),
    *(
        "学习率",
        "降低学习率之后",
        "学习",
        "Straße",
        "STRASSE",
        "İstanbul",
        "ΣΟΦΟΣ",
        "σοφος",
        "ﬁne",
        "É",
        "été",
        "🔥🔥",
    ),
    *("vector", "Vectors", "load", "loads", "a", "ab", "b"),
]
_GAPS = st.sampled_from([" ", " ", "", "\n", "\t", "\u00a0", "\u3000", "\x1f"])
_WORDS = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=4)
texts = st.lists(st.tuples(_WORDS, _GAPS).map("".join), max_size=12).map("".join)


@st.composite
def queries(draw, known):
    """Words that are mostly cut out of one of the `known` texts, in any case."""
    text = draw(st.sampled_from(known))
    cut = st.builds(lambda start, n: text[start : start + n], st.integers(0, len(text)), st.integers(1, 7))
    words = draw(st.lists(cut, max_size=10)) + draw(st.lists(_WORDS, max_size=1))
    return draw(st.sampled_from([str, str.upper, str.lower]))(" ".join(words))


def by_the_rule(query, title, body):
    """The rule once more, sharing no code with the product."""
    words = [word for word in query.split() if len(word) >= 2][:8]
    return all(word.casefold() in title.casefold() or word.casefold() in body.casefold() for word in words)


def new_index(path=":memory:"):
    connection = sqlite3.connect(path)
    connection.executescript(SqliteStore.SCHEMA)
    return Index(SqliteStore(connection))


def document(key, body, **fields):
    defaults = {"seq": key, "title": "", "folder": "speed", "run": "speed-1", "kind": "note"}
    return Document(key=key, body=body, **defaults | fields)


def index_of(*documents):
    index = new_index()
    index.add(documents)
    return index


def keys(found):
    return [match.key for match in found.matches]
