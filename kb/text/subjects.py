"""The words of a text that name something, without its values, directions and filler."""

import re
from functools import lru_cache
from string import digits

from kb.text.terms import query_terms
from kb.text.values import VALUE
from kb.text.vocabulary import DIMENSIONS, DIRECTIONS, FILLER

Terms = tuple[str, ...]

UNSPACED = "|".join(sorted((word for word in (*DIRECTIONS, *FILLER) if not word.isascii()), reverse=True))
WORD = re.compile(rf"(?<![a-z\d_-])[a-z]+(?![a-z\d_-])|{UNSPACED}", re.IGNORECASE)
_VALUE = re.compile(VALUE, re.IGNORECASE)
_INDEX = re.compile(r"(?<=\w)\[(\d{1,3})\]|(?<=[A-Za-z])_(\d{1,3})(?![^\W_]|\.\d)")
_NUMBERED = re.compile(r"(?:(?<=[A-Za-z])\^|(?<=[A-Z]{2})/)(?=\d(?![\d/]))")  # as in `ReLU^2` and `HTTP/2`
_BRITISH = re.compile(r"(?<=[a-z]{3}[dlmnrt]i)s(?=ation|e[dsr]?\b|ing\b)")
# Between the words of `poolSize` and `queueTTL`, but not within `IoT` or `ReLU`.
HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=1024)
def subject_terms(text: str) -> tuple[str, ...]:
    """The stems of `text` that name something: no values, directions or filler."""
    words = query_terms(words_apart(WORD.sub(_subject, _VALUE.sub(" ", _NUMBERED.sub("", text)))))
    # The index also files `fp16` under `fp`, which would make it half the same as `fp32`.
    numbered = {stem for word in words if word[-1].isdigit() for stem in query_terms(word.rstrip(digits))}
    return tuple(word for word in words if word[0].isalpha() and word not in numbered)


def words_apart(text: str) -> str:
    """`poolSize[2]` as "pool size2": each place of a list is a setting of its own, as is `BETA_2`."""
    return _BRITISH.sub("z", HUMP.sub(" ", _INDEX.sub(r"\1\2", text)).lower())


def _subject(word: re.Match[str]) -> str:
    """The word, or what is left of it once its direction is taken out."""
    lower = word[0].lower()
    return f" {DIMENSIONS.get(lower, '')} " if lower in DIRECTIONS or lower in FILLER else word[0]
