"""Reads the description of an idea into its moves: what it changes, which way, and between which values."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from string import digits

from kb.engine.search import query_terms
from kb.engine.tried.values import VALUE, change, number, way
from kb.engine.tried.vocabulary import DIMENSIONS, DIRECTIONS, FILLER, OFF

MAX_CHARACTERS = 2000
MAX_MOVES = 24


@dataclass(frozen=True, slots=True)
class Move:
    """One clause, such as "raise the pool size from 8 to 16"."""

    terms: tuple[str, ...]  # the stems that name what is changed, in order
    given_up: frozenset[str] = frozenset()  # those of them that name what it replaces
    direction: int = 0  # 1 for up or on, -1 for down or off, 0 when it doesn't say
    before: float | None = None
    after: float | None = None
    names: frozenset[str] = frozenset()  # the terms that are written as names, such as `TLS` or `ReLU`
    aside: bool = False  # in brackets or after the first sentence, where logs put their commentary


Idea = tuple[Move, ...]


def _pattern(*pieces: str) -> re.Pattern[str]:
    return re.compile("".join(pieces), re.IGNORECASE)


_ARROW = r"(?:-{1,2}>|=>|→|⟶)"
_WAYS = "|".join(word for word in DIRECTIONS if word.isascii())
_UNSPACED = "|".join(sorted((word for word in (*DIRECTIONS, *FILLER) if not word.isascii()), reverse=True))

# Ways of writing that are first turned into plainer ones.
_NUMBERING = _pattern(r"^(?:run|exp|experiment|iter|iteration|attempt|trial) ?#?(?:\d{3,}:?|\d+:) ")
_FIELD_NAME = _pattern(r"\n[\w%/-]+(?: \w+)?: ")  # as in "Why: …", or a column of an imported row
_LISTS = _pattern(
    r"\b([a-z_]+ )?([a-z_]+?)s?[ =](?:from )?",
    rf"\(([^()]{{1,80}})\) ?(?:{_ARROW}|to) ?\(([^()]{{1,80}})\)",
)
_EARLIER = _pattern(rf" ?\((?:was|(?:up |down )?from|instead of|previously) ({VALUE})\)")
# After a lone name these are its values. After a phrase they are more often what was measured.
_NAMED_CHANGE = _pattern(rf"^(\w+)(?:: | \()({VALUE} ?(?:{_ARROW}|to) ?{VALUE})\)?")
# As in "level 3 to level 9".
_NAMED_TWICE = _pattern(rf"\b(\w+)([ =]{VALUE} ?(?:{_ARROW}|to|instead of) ?)\1[ =](?=[\d.-])")
_NEGATION = _pattern(r"^(?:don['’]?t|do not|never|stop(?= \w+ing\b)) ")
# `batch256k` is a setting with its value, where `beta2` and `fp16` are names.
_GLUED = _pattern(r"(?<=[a-z]{2})(?=(?:\d+\.\d+[xkm]?|\d+[xkm]|\d{3,})(?![a-z\d_]))")

# Where a description divides.
_BRACKETS = _pattern(r"(?<![a-z\d_])[(\[]([^()\[\]]*(?:\([^()]*\)[^()\[\]]*)*)(?:[)\]]|$)")
_SENTENCE_END = _pattern(r"(?<!\bvs)[.!?]\s|[:;](?!\d)(?<!::)(?!:)|[。\n—–]|\s--?\s")
_EXPLANATION = _pattern(
    r" (?:because|since|so|but|which|while|in order to|to(?= (?:",
    r"avoid|cut|fix|get|help|hide|improve|increase|keep|lower|make|prevent|reduce|save|see|speed)\b))\b",
)
_CLAUSE_END = _pattern(
    r"(?<!\d),|,(?!\d{3})|、| \+ ?| (?:then|plus) | (?=no |without )",
    # Only an "and" between two changes: "the read and write timeouts" are one.
    rf"|(?<=\d) and | and (?=(?:{_WAYS})\b|\S+(?: \S+){{0,3}}[ =]\d)",
)
_ASSIGNMENT = _pattern(rf"= ?{VALUE}(?= (?!{_ARROW}|(?:to|from|instead|rather|vs)\b))|(?= [a-z_]\w*=)")

# What a clause holds.
_CHANGE = _pattern(
    rf"(?P<before>{VALUE})(?: [a-z]+)?? ?",
    rf"(?:{_ARROW}|(?:up |down )?to\b|[一-鿿]{{0,3}}[到至为成]) ?(?P<after>{VALUE})",
)
_CHANGE_BACKWARDS = _pattern(
    rf"(?P<after>{VALUE})(?: [a-z]+){{0,2}}?,? ",
    rf"(?:instead of|rather than|(?:up |down )?from|vs\.?) (?P<before>{VALUE})",
)
_VALUE = _pattern(VALUE)
_TARGET = _pattern(rf"\b(?:to|by) {VALUE}")
_REPLACEMENTS = (
    _pattern(r"\b(?:replac|swap)\w* (?P<old>.+?) (?:with|by|for) (?P<new>.+)"),
    _pattern(r"^(?P<new>.+) (?:instead of|rather than|in place of|replac(?:es|ing)) (?P<old>.+)"),
    _pattern(r"\bfrom (?P<old>.+?) to (?P<new>.+)"),
    _pattern(rf"(?<!\S)(?P<old>\S+?) ?{_ARROW} ?(?P<new>.+)"),
    _pattern(r"^(?P<old>.+?)(?:改为|改成|换成|替换为)(?P<new>.+)"),
    _pattern(r"^(?P<new>.+?)(?:替代|代替|取代)(?P<old>.+)"),
)
_WORD = _pattern(rf"(?<![a-z\d_-])[a-z]+(?![a-z\d_-])|{_UNSPACED}")
_NAME = re.compile(r"\b[A-Z][a-z]{0,2}[A-Z]{2,}\d*(?![a-z_])")
# Between the words of `poolSize` and `queueTTL`, but not within `IoT` or `ReLU`.
_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z]{2})")


@lru_cache(maxsize=8192)
def read_idea(text: str) -> Idea:
    """The moves of a description, in order. The first is never an aside."""
    text = _plainly(text[:MAX_CHARACTERS])
    asides = _BRACKETS.findall(text)
    head: list[Move] = []
    for sentence in _SENTENCE_END.split(_BRACKETS.sub(" ", text)):
        # A head of one bare word is a label, as in "Idea: …".
        if sum(len(move.terms) + abs(move.direction) + (move.after is not None) for move in head) > 1:
            asides.append(sentence)
        else:
            said, *explanations = _EXPLANATION.split(sentence)
            head += _moves(said)
            asides += explanations
    rest = [move for aside in asides for sentence in _SENTENCE_END.split(aside) for move in _moves(sentence)]
    moves = [*head, *(replace(move, aside=bool(head)) for move in rest)][:MAX_MOVES]
    return tuple(_with_earlier_value(move, moves) for move in moves)


def terms_in(idea: Idea) -> set[str]:
    return {term for move in idea for term in move.terms}


def _plainly(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text))
    text = _FIELD_NAME.sub("\n", _NEGATION.sub("no ", _NUMBERING.sub("", text)))
    text = _EARLIER.sub(r" from \1", _LISTS.sub(_spell_out, text))
    text = _NAMED_TWICE.sub(r"\1\2", _NAMED_CHANGE.sub(r"\1 \2", text))
    return _GLUED.sub("=", text)


def _spell_out(lists: re.Match[str]) -> str:
    """`limits (1, 5)->(1, 8)` as `limit2 5->8`."""
    owner, name, before, after = lists.groups("")
    pairs = enumerate(zip(before.split(","), after.split(","), strict=False), start=1)
    changes = [f"{owner}{name}{place} {old}->{new}" for place, (old, new) in pairs if old != new]
    return ", ".join(changes) or lists[0]


def _moves(sentence: str) -> Iterator[Move]:
    for clause in _CLAUSE_END.split(_ASSIGNMENT.sub(r"\g<0>, ", sentence)):
        trailing = False
        # What follows a named change is another one, or else only its unit or its circumstances.
        while (values := _CHANGE.search(clause)) and (move := _move(clause[: values.end()])).terms:
            yield move
            clause, trailing = clause[values.end() :], True
        if any(map(str.isalpha, clause)) and (move := _move(clause)).terms:
            yield replace(move, aside=trailing and move.before is None)


def _move(clause: str) -> Move:
    ways = [word for word in _WORD.findall(clause.lower()) if word in DIRECTIONS]
    names = frozenset(_terms(" ".join(_NAME.findall(clause))))
    move = Move(_terms(clause), direction=DIRECTIONS[ways[0]] if ways else 0, names=names)
    if values := _CHANGE.search(clause) or _CHANGE_BACKWARDS.search(clause):
        before, after, certain = change(values["before"], values["after"])
        # The values beat the verb, which may be about the aim: "cut latency by raising it from 4 to 8".
        direction = (certain and way(before, after)) or move.direction or way(before, after)
        return replace(move, direction=direction, before=before, after=after)
    move = replace(move, given_up=_given_up(clause))
    if value := _VALUE.search(clause):
        earlier = clause[: value.start()].lower().endswith("from ")
        move = replace(move, before=number(value[0])) if earlier else replace(move, after=number(value[0]))
    if ways and ways[0] in OFF and not _TARGET.search(clause):
        return replace(move, before=move.before or move.after, after=0)
    return move


def _given_up(clause: str) -> frozenset[str]:
    for pattern in _REPLACEMENTS:
        if parts := pattern.search(clause):
            return frozenset(_terms(parts["old"])) - frozenset(_terms(parts["new"]))
    return frozenset()


def _terms(text: str) -> tuple[str, ...]:
    words = query_terms(_HUMP.sub(" ", _WORD.sub(_subject, _VALUE.sub(" ", text))).lower())
    # The index also files `fp16` under `fp`, which would make it half the same as `fp32`.
    numbered = {word.rstrip(digits) for word in words if word[-1].isdigit()}
    return tuple(word for word in words if word[0].isalpha() and word not in numbered)


def _subject(word: re.Match[str]) -> str:
    """The word, or what is left of it once its direction is taken out."""
    lower = word[0].lower()
    return f" {DIMENSIONS.get(lower, '')} " if lower in DIRECTIONS or lower in FILLER else word[0]


def _with_earlier_value(move: Move, moves: list[Move]) -> Move:
    """`size=20 (worse than size=30)` lowered the size."""
    if move.aside or move.direction or move.after is None:
        return move
    for other in moves:
        if other.aside and other.before is None and other.after is not None and move.terms[-1] in other.terms:
            return replace(move, before=other.after, direction=way(other.after, move.after))
    return move
