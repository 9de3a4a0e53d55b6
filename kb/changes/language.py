"""Rewrites a few ways of wording a change into the forms that `moves` reads.

A misreading is mended by a tag, not by another rule.
"""

import re
import unicodedata

from kb.text.values import VALUE

ARROW = r"(?:-{1,2}>|=>|→|⟶)"


def pattern(*pieces: str) -> re.Pattern[str]:
    return re.compile("".join(pieces), re.IGNORECASE)


# In "drop path" and "double buffering", a word that usually gives a direction gives none.
_NAMES = pattern(
    r"\b(drop(?= (?:path|rate|prob|connect|block))|skip(?= (?:conn|list|gram|link|path|layer|weight))",
    r"|(?:double|triple)(?= (?:buffer|prec|hash|dqn|q\b))|half(?= (?:prec|float|life))|lower(?= bound)",
    r"|(?:up|down)(?= (?:proj|sampl))|off(?= (?:policy|heap))|(?:warm|cool|speed|look)(?= (?:up|down)\b)) ",
)
_TIGHTER = pattern(
    r"\b(?:(tight)|loos|relax)(?:ene?r?d?|ening|er|ed|ing)?",
    r"(?= (?:[\w-]+ ){0,3}(?:(?:soft)?cap|clip|eps|limit|stop|target|tolerance)s?\b)",
)
_TAKES_AWAY = pattern(
    r"\b(?:get(?:ting)? rid of|(?:take|strip|leave)s? out|avoid(?:s|ed|ing)?|skip(?:s|ped|ping)?",
    r"|omit(?:s|ted|ting)?|no (?:more|longer)|stop(?= \w+ing\b)|don['’]?t|do not) ",
)
_TWO_LISTS = pattern(
    r"\b(?!from )([a-z_]+?)s?[ =](?:from )?", rf"\(([^()]{{1,80}})\) ?(?:{ARROW}|to) ?\(([^()]{{1,80}})\)"
)
# As in `wd0.04`, `batch256k` and `MLP3x`. Any other number may be part of the name: `sha256`, `exp044`.
_GLUED_VALUE = pattern(r"(?<=[a-z]{2})(?=(?:0\.\d+|\d+k|\d+(?:\.\d+)?x)(?![a-z\d_]))")
_LAYERS = re.compile(r"\b(\d{1,2})L\b")
_EARLIER_VALUE = pattern(rf" ?\((?:was|(?:up |down )?from|instead of|previously) ({VALUE})\)")


def plainly(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text)).strip()
    text = _NAMES.sub(
        lambda name: name[1] + ("" if text.startswith(("up", "down"), name.end()) else "_"), text
    )
    text = _TIGHTER.sub(lambda verb: "decrease" if verb[1] else "increase", text)
    text = _GLUED_VALUE.sub("=", _LAYERS.sub(r"layers=\1", _TAKES_AWAY.sub("no ", text)))
    return _EARLIER_VALUE.sub(r" from \1", _TWO_LISTS.sub(_changed_places, text)) if "(" in text else text


def _changed_places(lists: re.Match[str]) -> str:
    """ "limits (1, 5)->(1, 8)" as "limit2 5->8"."""
    name, before, after = lists.groups()
    pairs = enumerate(zip(before.split(","), after.split(","), strict=False), start=1)
    changes = [
        f"{name}{n} {old.strip()}->{new.strip()}" for n, (old, new) in pairs if old.strip() != new.strip()
    ]
    return ", ".join(changes) or lists[0]
