import pytest
from hypothesis import given
from hypothesis import strategies as st

from kb.engine.search import Marker
from kb.protocol.text import one_line
from tests.kb.engine.search.corpus import texts


def shown(excerpt):
    return "".join(f"[{text}]" if marked else text for text, marked in excerpt.parts())


@pytest.mark.parametrize(
    ("query", "ranked", "text", "expected"),
    [
        ("ecto LOAD", False, "Vector loads", "V[ecto]r [load]s"),
        ("abc bcd", False, "abcd", "[abcd]"),
        ("strasse 5%", False, "Maße: Straße 5%", "Maße: [Straße] [5%]"),
        ("<b>", False, "a <b> tag", "a [<b>] tag"),
        (
            "the unrolled matrix 4e-2",
            True,
            "Unrolling the MATRIX_LR=0.04",
            "[Unrolling] the [MATRIX]_LR=[0.04]",
        ),
        ("学习率", True, "降低学习率之后再学", "降低[学习率]之后再学"),
        ("", True, "two\n\nlines", "two lines"),
    ],
)
def test_what_matched_is_marked(query, ranked, text, expected):
    assert shown(Marker(query, ranked=ranked).excerpt(text)) == expected


def test_a_long_text_is_cut_between_words_where_most_of_the_query_is():
    text = "weight " + "filler " * 200 + "weight tying helps " + "filler " * 200

    excerpt = Marker("weight tying").excerpt(text, 50)

    assert shown(excerpt) == "…filler [weight] [tying] helps filler filler filler…"


@given(texts, st.lists(texts, max_size=6).map(" ".join), st.booleans())
def test_an_excerpt_fits_and_is_a_piece_of_the_text(query, text, ranked):
    excerpt = Marker(query, ranked=ranked).excerpt(text, 30)

    assert len(excerpt.text) <= 30
    assert excerpt.text.strip("…") in one_line(text)
    assert "".join(piece for piece, _ in excerpt.parts()) == excerpt.text
