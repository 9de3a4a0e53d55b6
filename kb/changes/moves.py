"""Reads the description of an idea into its moves: what it changes, which way, and between which values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from kb.changes.language import ARROW, WAYS, pattern, plainly
from kb.text.subjects import UNSPACED, WORD, subject_terms
from kb.text.values import VALUE, change, number, way
from kb.text.vocabulary import DIRECTIONS, OFF, PURPOSES, SWITCHES

MAX_CHARACTERS = 2000
MAX_MOVES = 24
LONGEST_NAME = 5  # words


class Written(NamedTuple):
    """A setting and its values, as the writer spelled them."""

    setting: str
    before: str | None
    after: str


@dataclass(frozen=True, slots=True)
class Move:
    """One clause, such as "raise the pool size from 8 to 16"."""

    terms: tuple[str, ...]  # the stems that name what is changed, in order
    given_up: frozenset[str] = frozenset()  # those of them that name what it replaces
    direction: int = 0  # 1 for up or on, -1 for down or off, 0 when it doesn't say
    before: float | None = None
    after: float | None = None
    names: frozenset[str] = frozenset()  # the terms that are written as initials, such as `TLS` or `MoE`
    aside: bool = False  # in brackets or after the first sentence, where logs put their commentary
    text: str = field(default="", compare=False)
    change: Written | None = field(default=None, compare=False)


Idea = tuple[Move, ...]


_LINKS = r"(?:to|from|instead|rather|vs|of|at|in|for|and|or|x)\b"

# Where a description divides.
_BRACKETS = pattern(r"(?<![a-z\d_])[(\[]([^()\[\]]*(?:\([^()]*\)[^()\[\]]*)*)(?:[)\]]|$)")
_SENTENCE_END = pattern(r"(?<!\bvs)[.!?]\s|[:;](?!\d)(?<!::)(?!:)|[。\n—–]|\s--?\s")
_EXPLANATION = pattern(
    r" (?:because|since|so|but|which|while|in order to|helps?|hurts?|improves|(?:before|after)(?= \w+ing )",
    r"|(?:[cw]ould|might|should|will)(?! be (?:\w+ )?\w+er\b)|to(?= (?:",
    "|".join(PURPOSES.split()),
    r")\b)|for(?= (?:better|faster|fewer|less|more|speed|\w+(?:ility|icity|ness|ency|ence))\b)|as in|like)\b",
)
_CLAUSE_END = pattern(
    r"(?:(?<!\d),|,(?!\d{3}))(?![^()]{0,80}\))|、| \+ ?| (?:then|plus) | (?=no |without )| by (?=[a-z]+ing )",
    # Only an "and" between two changes: "the read and write timeouts" are one.
    rf"|(?<=\d) and | and (?=(?:{WAYS})\b|\S+(?: \S+){{0,3}}[ =]\d)",
)
_ASSIGNMENT = pattern(rf"= ?{VALUE}(?= (?!{ARROW}|(?:to|from|instead|rather|vs)\b))|(?= [a-z_]\w*=)")

# What a clause holds.
_CHANGE = pattern(
    rf"(?P<before>{VALUE})(?: [a-z]+)?? ?",
    rf"(?:{ARROW}|(?:up |down )?to\b|[一-鿿]{{0,3}}[到至为成]) ?(?P<after>{VALUE})",
)
_CHANGE_BACKWARDS = pattern(
    rf"(?P<after>{VALUE})(?: [a-z]+){{0,2}}?,? ",
    rf"(?:instead of|rather than|(?:up |down )?from|vs\.?) (?P<before>{VALUE})",
)
_VALUE = pattern(VALUE)
# The first of several names that each have a value, as in "depth 9 width 512".
_LISTED = pattern(
    rf" ?(?:[a-z_]\w* ){{1,3}}(?<! to )(?<! by )(?<!from ){VALUE}(?= (?!{_LINKS})[a-z_]\w* {VALUE})"
)
# A value that is a word: "optimizer=lion", "pattern L->SSSL".
_CHOICE = pattern(rf"(?<=\w)(?:[ =](?P<before>[\w.-]+?) ?{ARROW} ?|=)['\"]?(?P<after>[a-z][\w.-]*)['\"]? ?$")
_LEADS_TO_A_VALUE = pattern(rf"(?:=|{ARROW}|\bto|[到至为成]) ?$")
_LEADS_TO_AN_OLD_VALUE = pattern(r"from $|\b(?:instead of|rather than) ")
_LEADS_TO_AN_AMOUNT = pattern(r"\b(?:by|for|in|on|over|with|after|and|than|last|first|the) $")
_ENDS_A_VALUE = pattern(r" ?$| (?:with|for|on|at|in)\b")
_CHINESE = pattern(UNSPACED, "|调|[到至为成]$")
_TARGET = pattern(rf"\b(?:to|by) {VALUE}")
_REPLACEMENTS = (
    pattern(r"\b(?:replac|swap)\w* (?P<old>.+?) (?:with|by|for) (?P<new>.+)"),
    pattern(r"^(?P<new>.+) (?:instead of|rather than|in place of|replac(?:es|ing)) (?P<old>.+)"),
    pattern(r"\bfrom (?P<old>.+?) to (?P<new>.+)"),
    pattern(rf"(?<!\S)(?P<old>\S+?) ?{ARROW} ?(?P<new>.+)"),
    pattern(r"^(?P<old>.+?)(?:改为|改成|换成|替换为)(?P<new>.+)"),
    pattern(r"^(?P<new>.+?)(?:替代|代替|取代)(?P<old>.+)"),
)
_NAME = re.compile(r"(?<![A-Za-z])[A-Z][a-z]{0,2}[A-Z]{1,3}(?![A-Za-z])")


@lru_cache(maxsize=1024)
def read_idea(text: str) -> Idea:
    """The moves of a description, in order. The first is never an aside."""
    head, asides = _divided(text)
    rest = (move for aside in asides for sentence in _SENTENCE_END.split(aside) for move in _moves(sentence))
    moves = list(islice(chain(head, (replace(move, aside=bool(head)) for move in rest)), MAX_MOVES))
    return tuple(_with_earlier_value(move, moves) for move in moves)


def read_head(text: str) -> Idea:
    """The moves that are no asides. Commentary is most of a long text, and is read only where it matters."""
    head, _ = _divided(text)
    if not head or any(move.after is not None and not move.direction for move in head):
        head = read_idea(text)
    return tuple(move for move in head[:MAX_MOVES] if not move.aside)


@lru_cache(maxsize=256)
def _divided(text: str) -> tuple[Idea, tuple[str, ...]]:
    """The moves of what a description is about, and the texts of its commentary."""
    text = plainly(text[:MAX_CHARACTERS])
    asides = _BRACKETS.findall(text)
    head: list[Move] = []
    for sentence in _SENTENCE_END.split(_BRACKETS.sub(" ", text)):
        # A head of one bare word is a label, as in "Idea: …".
        if sum(len(move.terms) + abs(move.direction) + (move.after is not None) for move in head) > 1:
            asides.append(sentence)
        else:
            said, *explanations = _EXPLANATION.split(sentence)
            head += islice(_moves(said), MAX_MOVES)
            asides += explanations
    return tuple(head), tuple(asides)


def forget_texts() -> None:
    for cached in (read_idea, _divided, subject_terms):
        cached.cache_clear()


def terms_in(idea: Idea) -> set[str]:
    return {term for move in idea for term in move.terms}


def _moves(sentence: str) -> Iterator[Move]:
    for clause in _CLAUSE_END.split(_ASSIGNMENT.sub(r"\g<0>, ", sentence)):
        trailing = False
        # What follows a named change is another one, or else only its unit or its circumstances.
        while (end := _end_of_change(clause)) and (move := _move(clause[:end])).terms:
            yield move
            clause, trailing = clause[end:], True
        if any(map(str.isalpha, clause)) and (move := _move(clause)).terms:
            yield replace(move, aside=trailing and move.change is None)


def _end_of_change(clause: str) -> int | None:
    found = _CHANGE.search(clause) or _LISTED.match(clause)
    return found.end() if found else None


def _move(clause: str) -> Move:
    ways = [word for word in WORD.findall(clause.lower()) if word in DIRECTIONS]
    names = frozenset(subject_terms(" ".join(_NAME.findall(clause))))
    direction = DIRECTIONS[ways[0]] if ways else 0
    move = Move(subject_terms(clause), direction=direction, names=names, text=clause.strip())
    if values := _CHANGE.search(clause) or _CHANGE_BACKWARDS.search(clause):
        before, after, certain = change(values["before"], values["after"])
        # The values beat the verb, which may be about the aim: "cut latency by raising it from 4 to 8".
        direction = (certain and way(before, after)) or move.direction or way(before, after)
        name = _name(clause[: values.start()]) or _name(
            clause[min(values.end("before"), values.end("after")) :]
        )
        written = Written(name, values["before"], values["after"]) if name else None
        return replace(move, direction=direction, before=before, after=after, change=written)
    move = replace(move, given_up=_given_up(clause))
    if value := _VALUE.search(clause):
        if _LEADS_TO_AN_OLD_VALUE.search(clause[: value.start()]):
            move = replace(move, before=number(value[0]))
        else:
            move = replace(move, after=number(value[0]), change=_setting_of(clause, value))
    elif (choice := _CHOICE.search(clause)) and (name := _name(clause[: choice.start()])):
        move = replace(move, change=Written(name, choice["before"], choice["after"]))
        if switch := SWITCHES.get(choice["after"].lower()):
            return replace(move, terms=subject_terms(name), direction=switch, after=0 if switch < 0 else None)
    if ways and ways[0] in OFF and not _TARGET.search(clause):
        return replace(move, before=move.before or move.after, after=0, change=None)
    return move


def _setting_of(clause: str, value: re.Match[str]) -> Written | None:
    """The setting that a lone number is the new value of. Most numbers in prose are of none."""
    lead, rest = clause[: value.start()], clause[value.end() :]
    if _LEADS_TO_A_VALUE.search(lead):
        name = _name(lead)
    elif _name(lead):
        name = _name(lead) if _ENDS_A_VALUE.match(rest) and not _LEADS_TO_AN_AMOUNT.search(lead) else ""
    else:
        name = _name(rest) if len(rest.split()) <= 2 else ""  # "add 5% warmup"
    return Written(name, None, value[0]) if name else None


def _name(text: str) -> str:
    """The words of `text` that name a setting, as written. Empty for a text too long to be a name."""
    words = re.findall(r"[^\W\d](?:[\w./-]|\[\d+\])*", _CHINESE.sub(" ", _VALUE.sub(" ", text)))
    named = [place for place, word in enumerate(words) if subject_terms(word) or word.isupper()]
    words = words[named[0] : named[-1] + 1] if named else []
    return " ".join(words) if len(words) <= LONGEST_NAME else ""


def _given_up(clause: str) -> frozenset[str]:
    for wording in _REPLACEMENTS:
        # In "size -> 8" the size is not given up for anything.
        if (parts := wording.search(clause)) and subject_terms(parts["new"]):
            return frozenset(subject_terms(parts["old"])) - frozenset(subject_terms(parts["new"]))
    return frozenset()


def _with_earlier_value(move: Move, moves: list[Move]) -> Move:
    """`size=20 (worse than size=30)` lowered the size."""
    if move.aside or move.direction or move.after is None:
        return move
    for other in moves:
        if other.aside and other.before is None and other.after is not None and move.terms[-1] in other.terms:
            return replace(move, before=other.after, direction=way(other.after, move.after))
    return move
