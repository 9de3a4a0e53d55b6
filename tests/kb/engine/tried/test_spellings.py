import pytest

from kb.changes.moves import read_idea
from kb.engine.tried.spellings import alike


def terms(text):
    return read_idea(text)[0].terms


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("GC", "garbage collection"),
        ("max conn", "maximum connections"),
        ("keepalive", "keep-alive"),
        ("db pool", "database pool"),
    ],
)
def test_an_abbreviation_stands_for_all_its_words(short, long):
    pairs = alike(terms(short), terms(long))
    assert {one for one, _ in pairs} == set(terms(short))
    assert {other for _, other in pairs} == set(terms(long))
    assert alike(terms(long), terms(short)) == {pair[::-1] for pair in pairs}


@pytest.mark.parametrize(("one", "other"), [("load", "unload"), ("fp16", "fp32"), ("db", "doubt")])
def test_words_that_only_look_alike_do_not_match(one, other):
    assert not alike(terms(one), terms(other))
