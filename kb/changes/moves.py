"""Reads a description into its moves: what each changes, which way, and between which values.

Briefs state a setting and its direction as fact, so a move has a `change` only where that is plain.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, islice
from typing import NamedTuple

from kb.changes.language import ARROW, pattern, plainly
from kb.changes.setting import SettingChange
from kb.text.subjects import UNSPACED, WORD, subject_terms
from kb.text.values import VALUE, change, way
from kb.text.vocabulary import DIMENSIONS, DIRECTIONS, OFF

MAX_CHARACTERS = 2000
MAX_MOVES = 24
LONGEST_NAME = 4  # words


class Written(NamedTuple):
    """A setting and its values, as the writer spelled them."""

    setting: str
    before: str | None
    after: str

    def as_change(self) -> SettingChange:
        return SettingChange(setting=self.setting, before=self.before, after=self.after)


class Move(NamedTuple):
    """One clause, such as "raise the pool size from 8 to 16"."""

    text: str
    verb: str = ""  # its first word that gives a direction
    direction: int = 0  # 1 for up or on, -1 for down or off, 0 when it doesn't say
    replaced: str = ""  # the words for what it gives up
    change: Written | None = None
    is_bare: bool = False  # only a space joins its name and value, as in "depth 9" but also in "variant 9"


class Description(NamedTuple):
    moves: tuple[Move, ...]
    commentary: str  # what stands in brackets, gives a reason, or comes after the first sentence
    circumstances: tuple[Move, ...]  # the commentary that follows a change in its clause


_WAYS = "|".join(word for word in DIRECTIONS if word.isascii())

# Where a description divides. The colon after a first word, as in "Rain: bagged trees", ends nothing.
_BRACKETS = pattern(r"(?<![a-z\d_])[(\[]([^()\[\]]*(?:\([^()]*\)[^()\[\]]*)*)(?:[)\]]|$)")
_LABEL = pattern(r"^([^\s:]+): ")
_SENTENCE_END = pattern(
    r"(?<!\bvs)[.!?]\s|[:;](?!\d)(?<!::)(?!:)|[。\n—–]|\s--?\s| (?:because|since|so|but|which|while|like) "
)
_CLAUSE_END = pattern(
    r"(?:(?<!\d),|,(?!\d{3}))(?![^()]{0,80}\))|、| \+ ?| (?:then|plus) | (?=no |without )",
    # Only an "and" between two changes: "the read and write timeouts" are one.
    rf"| and (?=(?:{_WAYS})\b|(?:\S+ ){{0,3}}\S*(?:=|{ARROW}|\bto \d))",
)

# The ways to state a value, surest first.
_TO = rf"(?:{ARROW}|\b(?:up |down )?to\b|[到至为成])"
_CIRCUMSTANCE = pattern(r" (?:with|for|on|at|in)\b")
_QUOTE = "['\"`]"
# A word is a value when it is quoted or in capitals.
_LITERAL = rf"(?:{_QUOTE}|(?=(?-i:[A-Z][A-Z\d]*)(?![\w-])))(?P<{{}}>[\w.-]*\w){_QUOTE}?"
_FORMS = (
    pattern(rf"(?P<before>{VALUE})(?: [a-z]+|[一-鿿]{{1,3}})?? ?{_TO} ?(?P<after>{VALUE})"),
    pattern(
        rf"(?P<after>{VALUE})(?: [a-z]+){{0,2}}? ",
        rf"(?:instead of|rather than|(?:up |down )?from) (?P<before>{VALUE})",
    ),
    pattern(rf"(?:=|{_TO}) ?(?P<after>{VALUE})(?! ?[*/%]| of )"),
    pattern(
        rf"(?<=\w)(?:[ =]{_QUOTE}?(?P<before>[\w.-]+?){_QUOTE}? ?{ARROW} ?|=)",
        rf"{_QUOTE}?(?P<after>[a-z][\w.-]*){_QUOTE}?(?= \w+=| ?$)",
    ),
    pattern(rf" (?:from )?{_LITERAL.format('before')} ?{_TO} ?{_LITERAL.format('after')}"),
    pattern(rf"(?P<bare>(?<=\w) )(?P<after>(?!-){VALUE})(?<!x)(?= ?$|{_CIRCUMSTANCE.pattern})"),
)
_VALUE = pattern(VALUE)
_SIGNED = pattern(rf"(?:\S+ ){{0,2}}\S*(?: ?{ARROW}|=)")
_REPLACEMENTS = (
    pattern(r"\b(?:replac|swap)\w* (?P<old>.+?) (?:with|by|for) (?P<new>.+)"),
    pattern(r"^(?P<new>.+) (?:instead of|rather than|in place of|replac(?:es|ing)) (?P<old>.+)"),
    pattern(r"\bfrom (?P<old>.+?) to (?P<new>.+)"),
    pattern(rf"(?<!\S)(?P<old>\S+?) ?{ARROW} ?(?P<new>.+)"),
    pattern(r"^(?P<old>.+?)(?:改为|改成|换成|替换为)(?P<new>.+)"),
)
_AROUND_A_NAME = pattern(rf" from .*|[ =]+$|{UNSPACED}|调")
_WORD_OF_A_NAME = re.compile(r"(?!.*\D\d{3})[^\W\d](?:[\w.-]|\[\d+\])*")
_CONSTANT = re.compile(r"[A-Z]\w*_[A-Z\d_]+")
_JOINT = "\u2003"  # stands for the colon of a label. `plainly` leaves no such space in a text


@lru_cache(maxsize=1024)
def read_description(text: str) -> Description:
    text = plainly(text[:MAX_CHARACTERS])
    rest = _BRACKETS.findall(text)
    moves: list[Move] = []
    circumstances = []
    for sentence in _SENTENCE_END.split(_LABEL.sub(rf"\1 {_JOINT}", _BRACKETS.sub(" ", text).strip())):
        # One bare word is not yet what a description is about.
        if sum(len(subject_terms(move.text)) + bool(move.direction or move.change) for move in moves) > 1:
            rest.append(sentence)
            continue
        for clause in _CLAUSE_END.split(sentence)[:MAX_MOVES]:
            for place, move in enumerate(islice(_moves(clause), MAX_MOVES)):
                # What follows a change is its unit or its circumstances, unless it is plainly another.
                is_listed = "=" in clause and _names(move.text.split()[0])  # "lr=0.1 int6 EMA"
                if place and not (_SIGNED.match(move.text) or is_listed):
                    rest.append(move.text)
                    circumstances.append(move)
                # So are bare values after a circumstance: "add warmup with lr 0.1, decay 0.2".
                elif move.is_bare and any(_CIRCUMSTANCE.search(earlier.text) for earlier in moves):
                    moves.append(move._replace(change=None))
                elif move.change or subject_terms(move.text):
                    moves.append(move)
    commentary = ", ".join(filter(None, map(str.strip, rest)))
    return Description(tuple(moves[:MAX_MOVES]), commentary, tuple(circumstances))


def words_only_in(text: str, other: str) -> str:
    shared = set(subject_terms(other))
    return " ".join(word for word in text.split() if shared.isdisjoint(subject_terms(word)))


def forget_texts() -> None:
    read_description.cache_clear()
    subject_terms.cache_clear()


def _moves(clause: str) -> Iterator[Move]:
    while clause := clause.strip():
        found = min(filter(None, (form.search(clause) for form in _FORMS)), key=re.Match.start, default=None)
        # Of "size=8 -> 16" the longer reading counts.
        if found and (both := _FORMS[0].search(clause) or _FORMS[1].search(clause)):
            found = both if both.start() < found.end() else found
        move = _move(clause, found)
        if not (found and move.change):
            yield move
            return
        yield move._replace(text=clause[: found.end()])
        clause = clause[found.end() :]


def _move(clause: str, found: re.Match[str] | None) -> Move:
    own = clause[: found.end()] if found and subject_terms(clause[: found.start()]) else clause
    verb = next((word for word in WORD.findall(own.lower()) if word in DIRECTIONS), "")
    move = Move(clause, verb, DIRECTIONS.get(verb, 0), _replaced(own))
    if not found:
        return move
    parts = found.groupdict()
    before, after, is_bare = parts.get("before"), parts["after"], "bare" in parts
    lead = clause[: found.start()]
    name = "" if verb in DIMENSIONS else _name(lead)  # "deepen the model to 8" does not set the model
    # In "int6 EMA lr=0.1 wd=0.2", "9-layer lr=0.1" and "int6 embed_lr=0.1", one word is the name.
    last = lead.rpartition(" ")[2]
    if "=" in clause[: found.end()] and last and (clause.count("=") > 1 or "_" in last or not name):
        name = _name(last)
    if before and _VALUE.fullmatch(before) and _VALUE.fullmatch(after):
        old, new, is_certain = change(before, after)
        # The values beat the verb, which may be about the aim, or else a part of the name.
        direction = (is_certain and way(old, new)) or move.direction or way(old, new)
        name = name if direction * move.direction >= 0 else ""
        move = move._replace(verb="", direction=direction, replaced="")
    elif before and name:  # one word is neither more nor less than another, whatever the verb
        move = move._replace(verb="", direction=0)
    elif not before and _is_no_new_value(found, name, verb):
        return move
    return move._replace(change=Written(name, before, after), is_bare=is_bare) if name else move


def _is_no_new_value(found: re.Match[str], name: str, verb: str) -> bool:
    if found[0].startswith("to"):  # "improving the best loss to 1.5" starts with a verb that is not known
        return name.count(" ") > 1 and found.string.startswith(name)
    if found[0].startswith("= "):  # "restrict pointers = 10 ms" is a measurement
        return not (name.isupper() or "_" in name)
    if found[0].startswith(" "):  # as is "it took 28 ms"
        return verb in OFF or " " in found["after"]
    return verb in OFF and found[0].startswith("=")  # "remove warmup=0.1" does not set that


def _name(lead: str) -> str:
    """The setting that the words before a value name, as written. Empty unless they plainly name one."""
    label, _, lead = _AROUND_A_NAME.sub(" ", lead).rpartition(_JOINT)
    words = lead.split() or label.split()
    while words and not _names(words[-1]) and words[-1].lower() != "by":
        words.pop()
    # It starts after its verb, or at a name from the code.
    starts = [place + 1 for place, word in enumerate(words) if word.lower() in DIRECTIONS]
    starts += [place for place, word in enumerate(words) if _CONSTANT.fullmatch(word)]
    words = list(dropwhile(lambda word: not _names(word), words[max(starts, default=0) :]))
    name = " ".join(words)
    is_plain = all(_names(word) and _WORD_OF_A_NAME.fullmatch(word) for word in words)
    return name if is_plain and len(re.split("[ -]", name)) <= LONGEST_NAME else ""


def _names(word: str) -> bool:
    is_only_a_letter = len(word) == 1 and word != "a"
    return word.lower() not in DIRECTIONS and (
        bool(subject_terms(word)) or is_only_a_letter or not word.isalpha()
    )


def _replaced(clause: str) -> str:
    for wording in _REPLACEMENTS:
        # In "size -> 8" the size is not given up for anything.
        if (parts := wording.search(clause)) and subject_terms(parts["new"]):
            return words_only_in(parts["old"], parts["new"])
    return ""
