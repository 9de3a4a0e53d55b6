import numpy as np
import pytest

from kb.changes.wording import wording_of
from kb.engine.wordings import SURE, Asked, Wordings
from kb.text.names import Names

SQUEEZING, SIGNING = np.array([100, 10], np.int8), np.array([10, 100], np.int8)


def filed(*texts):
    wordings = Wordings()
    for text in texts:
        wordings.number(wording_of(text))
    return wordings


def chances(wordings, q, vector=None, *, visible=None, names=()):
    visible = np.ones(len(wordings), bool) if visible is None else np.array(visible)
    close = wordings.compare([Asked(wording_of(q), vector)], visible=visible, names=Names(names))
    return dict(zip(close.numbers.tolist(), close.chance.tolist(), strict=True))


def test_meaning_parts_two_wordings_that_words_do_not_and_one_without_a_vector_goes_by_words():
    wordings = filed("gzip the replies", "sign the replies", "cache the replies")
    by_words = chances(wordings, "squeeze the replies")
    wordings.set_vectors(np.array([0, 1]), np.array([SQUEEZING, SIGNING]))
    found = chances(wordings, "squeeze the replies", SQUEEZING)
    assert by_words[0] == by_words[1] == found[2]
    assert found[0] > found.get(1, 0)
    assert wordings.unembedded().tolist() == [2]


def test_wordings_that_are_not_visible_change_no_chance_even_when_they_come_later():
    wordings = filed("enable gzip for responses")
    wordings.set_vectors(np.array([0]), np.array([SIGNING]))
    alone = chances(wordings, "gzip the large responses", SQUEEZING)
    hidden = [
        wordings.number(wording_of(f"gzip large {what}")) for what in ("responses", "respawns", "files")
    ]
    wordings.set_vectors(np.array(hidden), np.array([SQUEEZING] * 3))
    assert alone
    assert chances(wordings, "gzip the large responses", SQUEEZING, visible=[True]) == alone


@pytest.mark.parametrize(
    ("q", "text", "names"),
    [
        ("lower the temperature", "temp 1 -> 0.5", []),
        ("raise the muon lr", "MATRIX_LR 0.04 -> 0.06", [["MATRIX_LR", "muon lr"]]),
    ],
)
def test_short_forms_and_aliases_stand_for_a_name(q, text, names):
    assert chances(filed(text), q, names=names)[0] >= SURE


@pytest.mark.parametrize("texts", [(), ("",), ("gzip",)])
@pytest.mark.parametrize("q", ["", "the", "paint"])
def test_nothing_is_close_where_there_are_no_words_to_share(texts, q):
    wordings = filed(*texts)
    assert chances(wordings, q, SIGNING) == {}
    ideas, asked = [[number] for number in range(len(wordings))], [Asked(wording_of(q), SIGNING)]
    found, _ = wordings.closest_ideas(asked, ideas=ideas, tries=np.zeros(len(ideas)), names=Names())
    assert (found < SURE).all()


@pytest.mark.parametrize(
    ("q", "text"), [("DEPTH 8 -> 10", "wider layers"), ("add batch norm", "add a batch")]
)
def test_a_near_word_and_the_same_meaning_are_not_enough_to_be_sure(q, text):
    wordings = filed(text)
    wordings.set_vectors(np.array([0]), np.array([SIGNING]))
    assert chances(wordings, q, SIGNING)[0] < SURE
