"""One experiment of a journal, and the plain tags and measurements that rules can read in it.

Sentences are never read. An entry that says how it ended only in prose is unclear until an agent reads it.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from kb.text.verdicts import KEEP, MEANING_OF_SIGN, NOTE, RAN, UNCLEAR, answer_of, meaning_of
from sync.imports import directions, trackers
from sync.imports.log import key_of, words_of

_SIGNS = "".join(MEANING_OF_SIGN)
# One word, or a pair such as "not kept", with nothing after it that could make it about something else.
_TAG = re.compile(
    rf"[\s(\[]*(?P<sign>[{_SIGNS}])?[\ufe0f\s]*(?:(?P<word>(?:(?:not|no|new|in|hypothesis) )?[^\W\d]+"
    r"(?: out| back)?)(?! *[:=] *-?\d)(?=\s*$|\s*[^\w\s/@-]| -+ | (?:as|for|because|due|after|since|and) ))?",
    re.I,
)
# These are verdicts wherever they stand alone. "Best" is one only in capitals or in a verdict's field.
_DECISIONS = re.compile(r"\b(?:keep|kept|discard(?:ed)?|reverted|rejected|accepted|adopted)\b", re.I)
_OUTCOMES = re.compile(r"worse|crash(?:ed)?|failed|new best|no \w+", re.I)
_FINISHED = ("done", "complete", "completed", "finished")

_NUMBER = r"[-−~]?\d+(?:,\d{3})*(?:[.,]\d+)?(?:e-?\d+)?(?:/\d+)?(?: ?(?:%|[nµμum]?s\b|[kKMG]i?B\b|[kM]\b))?"
_MEASUREMENT = re.compile(
    rf"(?:(?P<name>[^\W\d][\w@/². -]{{0,40}}?)(?P<mark> ?[:=≈] ?| ))?"
    rf"(?:(?P<before>{_NUMBER})(?: ?(?:-+>|→|=>) ?| to ))?(?P<value>{_NUMBER})(?: ?± ?[\d.]+%?)?"
    rf"(?: (?P<after>[^\W\d][\w@/-]*))?[ .{_SIGNS}]*"
)
_NO_RESULT = re.compile("delta|diff|change|gain|expected|target|std|baseline|before|previous|every|interval")


class VerdictTag(NamedTuple):
    word: str  # as written
    meaning: str


class Measurement(NamedTuple):
    name: str  # empty where the text gives only a number
    value: str
    before: str = ""


@dataclass
class Entry:
    lines: range
    title: str
    text: str
    label: str = ""  # such as Exp 12, or a table's v3
    verdict: VerdictTag | None = None
    measurements: list[Measurement] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    date: str = ""
    commit: str = ""

    @property
    def key(self) -> str:
        """`Exp 007` in a heading and `7` in a table of contents are one experiment."""
        number = re.fullmatch(r"(?:\D{2,}|[e#]|)\W?0*(\d+[a-z]?)", self.label.lower())
        return number[1] if number else key_of(self.label or self.title)


def tag_in(text: str, *, is_verdict: bool = False) -> VerdictTag | None:
    """The tag with which a text opens, such as ✅, `KEPT (new best)` or `Reverted: too slow`.

    With `is_verdict`, the text is a field or a cell that is labelled as a verdict or a status.
    """
    found = _TAG.match(text[:600])
    assert found is not None
    word, sign = found["word"] or "", found["sign"]
    meaning = answer_of(word) if is_verdict else meaning_of(word)
    is_plain = is_verdict or sign or word.isupper() or _DECISIONS.search(word) or _OUTCOMES.fullmatch(word)
    if meaning == NOTE or not is_plain:
        meaning = None
    if sign and meaning in (None, RAN) and word.lower() not in _FINISHED:
        word, meaning = sign, MEANING_OF_SIGN[sign]
    if meaning is None:
        return None
    # "Better, but slower" and "neutral, kept for tidiness" take more than their first word to read.
    rest = found.string[found.end() :].partition(". ")[0]
    is_qualified = (meaning == KEEP and re.search(r"\bbut\b", rest)) or any(
        (meaning_of(other) == KEEP) != (meaning == KEEP) for other in _DECISIONS.findall(rest)
    )
    return VerdictTag(word, UNCLEAR if is_qualified and not _DECISIONS.search(word) else meaning)


@lru_cache(maxsize=1024)
def names_metric(name: str) -> bool:
    words = words_of(name)
    known = directions.named(name) or {"score", "metric", "cv", "lb", "elo"} & set(words)
    derived = "Δ" in name or any(map(_NO_RESULT.fullmatch, words))
    return bool(known) and len(words) <= 5 and not (derived or trackers.names_setting(name))


def measurements_in(text: str) -> list[Measurement]:
    """Those with which a text opens, such as `MAE 12.0 -> 10.5`, `val_loss=0.81` or `92% accuracy`."""
    measurements = []
    for part in re.split(r"[,;.|] | [—–-] ", re.sub(r" ?\([^()]*\)", "", text[:2000])):
        found = _MEASUREMENT.fullmatch(part.strip(f" {_SIGNS}\ufe0f"))
        name = (found and (found["name"] or found["after"])) or ""
        # Without a colon or an equals sign, "loss fell by 0.2" would name a metric too.
        named = name.split()[-1] if found and found["mark"] == " " else name
        if found and (not name or (names_metric(name) and names_metric(named))):
            measurements.append(Measurement(name, found["value"], found["before"] or ""))
        elif not tag_in(part):
            break
    return measurements
