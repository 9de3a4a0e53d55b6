"""The terms that ranked search compares: stems, numbers by value, and pairs of Chinese characters."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise

import Stemmer

# Scripts that put no space after each word: Thai and Lao, kana, Han and Hangul.
_UNSPACED = (
    "\u0e01-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
PIECE = re.compile(
    rf"""
      (?P<unspaced> [{_UNSPACED}]+ )
    | (?P<number>
        (?: [1-9]\d{{0,2}} (?:,\d{{3}})+ (?!\d) (?:\.\d+)? | \d+ (?:\.\d+)? | (?<![\w.]) \.\d+ )
        (?: [eE][-+]?\d\d? (?![\da-zA-Z]) )?
      )
    | (?P<word> [^\W_{_UNSPACED}]+ )
    """,
    re.VERBOSE,
)
# The same without groups, so that `findall` gives plain strings. A line break is a piece too, and a word
# in ASCII is tried first because that is quicker.
_PIECES = re.compile(
    r"\n | [a-zA-Z][a-zA-Z0-9]*+ (?=[\x00-\x7f]) |" + re.sub(r"\(\?P<\w+>", "(?:", PIECE.pattern), re.VERBOSE
)
# Within a word: warmupSteps, RMSNorm, fp16.
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d+$)")
_ACCENT = re.compile("[\u0300-\u036f]")

# Words of grammar only. Those that can tell two tries apart (no, not, up, down, off, more) stay.
STOP_WORDS = frozenset(
    """
    a about also am an and any are as at be because been being but by can could did do does for from
    had has have he her his how i if in into is it its may me might my of on or our s she should so such
    than that the their them then there these they this those to was we were what when where whether
    which while who whom why will with would you your
    """.split()  # noqa: SIM905
)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)  # not to be shared between threads


_thread = _Thread()


def terms_of(text: str) -> list[str]:
    """The terms of `text` in order, with repeats. `MATRIX_LR=4e-2` gives matrix, lr and 0.04."""
    return [term for token in text.split() for term in token_terms(token)]


def query_terms(query: str) -> list[str]:
    """The distinct terms to look for. A Chinese character counts alone only where it stands alone."""
    terms = dict.fromkeys(terms_of(query))
    paired = {character for term in terms if len(term) == 2 and is_unspaced(term) for character in term}
    return [term for term in terms if term not in paired]


def is_unspaced(text: str) -> bool:
    piece = PIECE.match(text)
    return piece is not None and piece.lastgroup == "unspaced"


def token_terms(token: str) -> tuple[str, ...]:
    """The terms of a run of text without whitespace."""
    # Long ones seldom come again, and would leave the cache's memory unbounded.
    return _remembered(token) if len(token) <= 32 else _analysed(token)


def _analysed(token: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(piece_terms, pieces(token))))


_remembered = lru_cache(maxsize=1 << 16)(_analysed)


def pieces(text: str) -> list[str]:
    """The words, numbers, runs of unspaced script and line breaks in `text`, without accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _PIECES.findall(text)


def piece_terms(piece: str) -> Sequence[str]:
    if not piece.isascii() and is_unspaced(piece):
        return [*piece, *map("".join, pairwise(piece))]
    if piece[0].isdecimal() or piece[0] == ".":
        return [f"{float(piece.replace(',', '')):.15g}"]
    return _stems(piece)


def _stems(word: str) -> list[str]:
    """The stem of `word`, then the terms of its parts if it has several."""
    folded = word.casefold()
    parts = [word] if word == folded and word.isalpha() else _JOINT.split(word)
    whole = [] if folded in STOP_WORDS else [_thread.stemmer.stemWord(folded)]
    return whole if len(parts) == 1 else whole + [term for part in parts for term in token_terms(part)]
