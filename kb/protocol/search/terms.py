"""The terms that ranked search compares: stems, numbers by value, and pairs of Chinese characters."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, pairwise

import Stemmer

Analyser = Callable[[str], tuple[str, ...]]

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


def _remembering(analyse: Analyser) -> Analyser:
    """A cache for short texts only. Long ones seldom come again, and would leave its memory unbounded."""
    remembered = lru_cache(maxsize=1 << 16)(analyse)
    return lambda text: remembered(text) if len(text) <= 32 else analyse(text)


def analysed(token: str) -> tuple[str, ...]:
    """The terms of a run of text without whitespace."""
    if token.isascii():
        if (word := token.strip(string.punctuation)).isalpha():  # as most are
            return _stems(word)
    else:
        token = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", token)))
    terms: list[str] = []
    for unspaced, number, word in PIECE.findall(token):
        if word:
            terms += _stems(word)
        elif number:
            terms.append(f"{float(number.replace(',', '')):.15g}")
        else:
            terms += [*unspaced, *map("".join, pairwise(unspaced))]
    return tuple(terms)


token_terms = _remembering(analysed)


@_remembering
def _stems(word: str) -> tuple[str, ...]:
    """The stem of `word`, then the terms of its parts if it has several."""
    folded = word.casefold()
    parts = [word] if word == folded and word.isalpha() else _JOINT.split(word)
    stemmer = Stemmer.Stemmer("english", 0)  # cheap to make, and not to be shared between threads
    whole = () if folded in STOP_WORDS else (stemmer.stemWord(folded),)
    return whole if len(parts) == 1 else (*whole, *chain.from_iterable(map(token_terms, parts)))
