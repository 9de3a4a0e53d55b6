"""Rules that rewrite the ways in which people word a change into the few forms that `ideas` reads.

They apply in order. A test holds each rule to its examples.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from kb.text.values import VALUE
from kb.text.vocabulary import DIRECTIONS

ARROW = r"(?:-{1,2}>|=>|→|⟶)"

_OBJECT = r"(?:the|our|it|them)(?: [\w-]+){0,4}?"
# As in "up projection" and "down sampling", which name a thing and give no direction.
_NAMED_UP_OR_DOWN = r"(?:proj|front|sampl|stream)"
_OPENING = r"(?:(?:\w+ ){0,3}(?:use|try) )?(?:an? )?"
# A name alone. With a value, "small" may describe what was added, and "too small" how it ended.
_BARE = r"(?!rank|level|freq|prec|pass|order)\D+$"
_SEEMS = r"^(?P<what>[^\d,;:(]{1,60}?) (?:is|are|seems?|looks?|(?:may|might) be) (?:\w+ )?"
_BY = rf"(?= {_OBJECT} by [2-9]\W*$)"
WAYS = "|".join(word for word in DIRECTIONS if word.isascii())
_ASKS = (
    r"(?:add|clip|cut|decrease|disable|double|drop|enable|halve|increase|lower|make|raise|reduce|remove"
    r"|replace|set|swap|switch|tie|try|use|let|maybe|(?:i|we) (?:want|will|[cs]h?ould))\b"
)
# A sentence that says how things stand, and has no word of changing them.
_OBSERVED = (
    r"(?=(?:the|our|there|most) |[^.;,:]{0,60}\b(?:is|are|looks?|seems?|noticed?|see|only)\b)"
    rf"(?:(?!\b(?:{WAYS}|{_ASKS}|now|instead|replaced|switched|swapped|tried)\b|{ARROW})[^\n(=]){{3,160}}?"
)


class Rule(NamedTuple):
    says: str
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]
    examples: dict[str, str]  # a text, and what all the rules together make of it
    needs: str = ""  # a text without this is not searched, which is quicker


def pattern(*pieces: str) -> re.Pattern[str]:
    return re.compile("".join(pieces), re.IGNORECASE)


def _changed_places(lists: re.Match[str]) -> str:
    owner, name, before, after = lists.groups("")
    pairs = enumerate(zip(before.split(","), after.split(","), strict=False), start=1)
    changes = [
        f"{owner}{name}{place} {old.strip()}->{new.strip()}"
        for place, (old, new) in pairs
        if old.strip() != new.strip()
    ]
    return ", ".join(changes) or lists[0]


RULES = (
    Rule(
        "A row's number or a commit's type is not the idea",
        pattern(
            r"^(?:run_?\d+ (?=exp))?(?:(?:run|exp|experiment|iter|iteration|attempt|trial|cycle|round)",
            r" ?#?(?:\d{3,}:?|\d+[a-z]?(?::| [-—–]))",
            r"|exp\d+|(?:exp|experiment|autoresearch|feat|perf|chore|refactor|hypothesis|idea|proposal)",
            r"(?:\([\w /-]+\))?:) ",
        ),
        "",
        {
            "Run 012 more workers": "more workers",
            "perf(db): more workers": "more workers",
            "EXP7 gzip": "gzip",
            "run_3 exp9: gzip": "gzip",
        },
    ),
    Rule(
        "A commit hash is not a word",
        re.compile(r" ?\b(?=\d*[a-f])(?=[a-f]*\d)(?!\d+e\d+\b)[0-9a-f]{7,40}\b"),
        "",
        {"revert fa14910": "revert", "1000000 rows defaced": "1000000 rows defaced"},
    ),
    Rule(
        "The label of a later line is not a word",
        pattern(r"\n[\w%/-]+(?: \w+)?: "),
        "\n",
        {"use gzip\nWhy: smaller": "use gzip\nsmaller"},
    ),
    Rule(
        "A shortened word is no word",
        pattern(r"(?<=[a-z])['’](?:d|m|s|ll|re|ve)\b"),
        "",
        {"I'd like the pool's size": "I like the pool size", "mode='s'": "mode='s'"},
    ),
    Rule(
        "These ask about an idea, and take nothing away",
        pattern(r"\b(?:why (?:not|don['’]?t)|no[ -]one|ha(?:ve|s)(?: not|n['’]?t)) "),
        "",
        {"why don't we sort": "we sort", "no one tried gzip": "tried gzip", "I haven't sorted": "I sorted"},
    ),
    Rule(
        "`it` is what was named before",
        pattern(
            r"^([^(\n]{1,80}?)(?: (?:is|are|seems?|looks?|costs?) [^(\n]{1,60}?)?",
            r"(?:[,.;]|,? (?:so|but)) (?:try |just )?",
            rf"(?:({WAYS}) (?:it|them)|make (?:it|them) ({WAYS}|tighter|looser))\W*$",
        ),
        lambda said: f"{said[2] or said[3]} {said[1]}",
        {"the pool stalls, so raise it": "raise the pool stalls", "Locks are slow. Drop them": "Drop Locks"},
    ),
    Rule(
        "What leads up to an idea is commentary",
        pattern(
            r"^(?P<why>(?:since|given|because|(?:in order )?to) [^\n(,]{3,160}(?=,)",
            rf"|{_OBSERVED}(?=(?:[.;,]| so|, so) {_ASKS}))[.;,]? (?:so )?(?P<idea>(?s:.+))",
        ),
        r"\g<idea> (\g<why>)",
        {
            "Replies are slow. Use gzip": "Use gzip (Replies are slow)",
            "to spare the disk, sort first": "sort first (to spare the disk)",
            "the pool is now 8. Try 16 later": "the pool is now 8. Try 16 later",
        },
    ),
    Rule(
        "Not to raise a thing is not to remove it",
        pattern(r"\b(?:don['’]?t|do not|avoid|stop) (?:(increas|rais)|decreas|lower|reduc)(?:e|ing)?\b"),
        lambda verb: "decrease" if verb[1] else "increase",
        {"stop raising the limit": "decrease the limit", "don't lower it": "increase it"},
    ),
    Rule(
        "A verb of warming or cooling is the name of a schedule",
        pattern(rf"\b(warm|cool)(?:s|ed|ing)? (?:(up|down)\b|({_OBJECT}) (up|down)\b)"),
        lambda verb: f"{verb[3] or ''} {verb[1]}{verb[2] or verb[4]}".strip(),
        {"warming up the cache": "warmup the cache", "cool the rate down": "the rate cooldown"},
    ),
    Rule(
        "In these names, a word that usually gives a direction gives none",
        pattern(
            r"\b(drop(?= (?:path|rate|prob|connect|block|last|shadow))",
            r"|skip(?= (?:conn|list|gram|link|path|layer|weight))",
            r"|(?:double|triple)(?= (?:buffer|prec|hash|dqn|q\b|descent|quant|check|barrier|ended))",
            r"|half(?= (?:prec|float|life|edge|space))|lower(?= (?:bound|case|tri))",
            rf"|(?:up|down)(?= {_NAMED_UP_OR_DOWN})|off(?= (?:policy|heap|diag))|cut(?= ?off)",
            r"|(?:back(?! off (?:on|the) )|speed|clean|look|set|wire|start|ramp|top|bottom|trade)",
            r"(?= (?:up|down|off)\b)) ",
        ),
        lambda name: name[1] if name.string.startswith(("up", "down", "off"), name.end()) else f"{name[1]}_",
        {
            "add drop path": "add drop_path",
            "double buffering": "double_buffering",
            "remove the skip connection": "remove the skip_connection",
            "a speed up": "a speedup",
        },
    ),
    Rule(
        "After these verbs, `up` is no direction",
        pattern(r"\b((?:clean|look|pick|sum|wake|give|free|mix)(?:s|ed|ing)?(?: it| them)?) up\b"),
        r"\1",
        {"clean them up lazily": "clean them lazily", "the level we looked up": "the level we looked"},
        needs=" up",
    ),
    Rule(
        "These verbs only carry the direction that follows them",
        pattern(
            r"\b(?:amp|beef|crank|dial|jack|knock|nudge|pare|pull|push|scal(?=e |ing|ed)|tone?|bring)",
            r"(?:e|e?d|l?ing)? ",
            rf"(?=(?:{_OBJECT} )?(?:up|down|higher|lower)(?:wards?)?\b(?! {_NAMED_UP_OR_DOWN}))",
        ),
        "",
        {"scale down the pool": "down the pool", "push the limit higher": "the limit higher"},
    ),
    Rule(
        "These ask for more",
        pattern(
            rf"^{_OPENING}(?:(?:twice|[2-9]x)(?: the| as m\w+)|(?:high|large|big)(?= {_BARE})|multiply{_BY})",
            rf"|↑|{_SEEMS}(?:too (?:low|small|short)|not (?:high|large|big|long) enough)\b",
        ),
        lambda said: f"increase {said['what'] or ''}".strip(),
        {"use a large pool": "increase pool", "the pool seems too small": "increase the pool"},
    ),
    Rule(
        "These ask for less",
        pattern(
            r"\b(?:(?:dial|scale|pull)(?:ing)? back|(?:back|ease) off(?= (?:on|the) )",
            r"|not (?:as|so) m(?:uch|any)|drop(?= [^,;(]{1,40} (?:a (?:bit|little)|slightly|by half)\b))",
            rf"|^{_OPENING}(?:(?:low|small)(?= {_BARE})|divide{_BY}|reduction(?= (?:in|of) ))|↓",
            rf"|{_SEEMS}too (?:high|large|big|long)\b",
        ),
        lambda said: f"decrease {said['what'] or ''}".strip(),
        {"dial back retries": "decrease retries", "low rank adapters": "low rank adapters"},
    ),
    Rule(
        "A tighter limit is a lower one",
        pattern(
            r"\b(?:(tight)|loos|relax)(?:ene?r?d?|ening|er|ed|ing)?",
            r"(?= (?:[\w-]+ ){0,3}(?:(?:soft)?cap|clip|eps|limit|stop|target|tolerance)s?\b)",
        ),
        lambda verb: "decrease" if verb[1] else "increase",
        {
            "tighter stop": "decrease stop",
            "relax the limit": "increase the limit",
            "relax a filter": "relax a filter",
        },
    ),
    Rule(
        "These take away what stands inside them",
        pattern(
            rf"\b(?:take|rip|strip|leave|comment) ({_OBJECT}) out\b(?! of)",
            r"|^(?:is|are) (\D{1,40}?) (?:necessary|needed)|^(\D{1,40}?) (?:removal|ablation)$",
        ),
        lambda said: f"no {said[said.lastindex or 0]}",
        {"leave the cache out": "no the cache", "is the lock needed?": "no the lock?"},
    ),
    Rule(
        "Zero is a value",
        pattern(r"(?<=\bset )([^,;(]{1,40} to) zero\b"),
        r"\1 0",
        {"set retries to zero": "set retries to 0", "decay to zero": "decay to zero"},
        needs="zero",
    ),
    Rule(
        "These take something away",
        pattern(
            r"\b(?:get(?:ting)? rid of|got rid of|do(?:ing)? away with",
            r"|(?:take|rip|strip|leave|comment)s? out",
            r"|avoid(?:s|ed|ing)?|skip(?:s|ped|ping)?|ditch(?:ed|ing)?|omit(?:s|ted|ting)?",
            r"|no (?:more|longer)|stop(?= \w+ing\b)|don['’]?t|do not|^never|throw (?:away|out)",
            r"|not (?:us|apply|do)(?:e|ing)?|shouldn['’]?t|^do (?:we|i) (?:\w+ )?need) ",
        ),
        "no ",
        {
            "get rid of the cache": "no the cache",
            "avoid copies": "no copies",
            "skip validation": "no validation",
            "Don't sort": "no sort",
            "inline it to avoid calls": "inline it to no calls",
        },
    ),
    Rule(
        "To untie is to take tying away",
        pattern(r"\bun(?=t(?:ied?|ying)\b)"),
        "no ",
        {"untie the weights": "no tie the weights"},
        needs="unt",
    ),
    Rule(
        "Zero of a thing is none of it",
        pattern(r"\bzero[- ](?=cop|alloc)"),
        "no ",
        {"zero-copy reads": "no copy reads", "zero-init the gate": "zero-init the gate"},
        needs="zero",
    ),
    Rule(
        "A small number of bits is a type",
        pattern(r"(?<![\w.])([2-8])[- ]bits?(?: integers?)?\b(?! float)"),
        r"int\1",
        {"quantize to 6 bits": "quantize to int6", "8-bit floats": "8-bit floats"},
        needs="bit",
    ),
    Rule(
        "A hyphen does not hide a negation",
        pattern(r"\bno-(?!op\b|[a-z]+-)(?=[a-z])"),
        "no ",
        {"no-cache": "no cache", "no-fit-polygon": "no-fit-polygon"},
        needs="no-",
    ),
    Rule(
        "Of two lists of values, only the places that differ were changed",
        pattern(
            r"\b([a-z_]+ )?([a-z_]+?)s?[ =](?:from )?",
            rf"\(([^()]{{1,80}})\) ?(?:{ARROW}|to) ?\(([^()]{{1,80}})\)",
        ),
        _changed_places,
        {"limits (1, 5)->(1, 8)": "limit2 5->8"},
        needs="(",
    ),
    Rule(
        "An earlier value may stand in brackets",
        pattern(rf" ?\((?:was|(?:up |down )?from|instead of|previously) ({VALUE})\)"),
        r" from \1",
        {"size=16 (was 8)": "size=16 from 8"},
        needs="(",
    ),
    Rule(
        "Values after a lone name are its own. After a phrase they are more often what was measured",
        pattern(rf"^(\w+)(?:: | \()({VALUE} ?(?:{ARROW}|to) ?{VALUE})\)?"),
        r"\1 \2",
        {"poolSize: 8 → 16": "poolSize 8 → 16", "use gzip: 120->95": "use gzip: 120->95"},
    ),
    Rule(
        "An amount after `with` is a circumstance of the change",
        pattern(rf"^(?!.*\b(?:replac|swap))([^(\n]+?) (with (?:an? )?{VALUE}[^,;:+()\n]*)"),
        r"\1 (\2)",
        {
            "no cache with 8 workers": "no cache (with 8 workers)",
            "replace it with 2 queues": "replace it with 2 queues",
        },
        needs=" with ",
    ),
    Rule(
        "So is anything after a setting's value and `with`",
        pattern(rf"(={VALUE}) (with [^,;:+()=\n]+)(?=[,;:+(\n]|$)"),
        r"\1 (\2)",
        {"workers=8 with gzip": "workers=8 (with gzip)", "n=8 with level=9": "n=8 with level=9"},
    ),
    Rule(
        "A name may be repeated before its second value",
        pattern(rf"\b(\w+)([ =]{VALUE} ?(?:{ARROW}|to|instead of) ?)\1[ =](?=[\d.-])"),
        r"\1\2",
        {"level 3 to level 9": "level 3 to 9"},
    ),
    Rule(
        "A long number on a name is its value. A short one is part of the name",
        pattern(r"(?<=[a-z]{2})(?=(?:\d+\.\d+[xkm]?|\d+[xkm]|\d{3,})(?![a-z\d_]))"),
        "=",
        {"batch256k": "batch=256k", "beta2 in fp16": "beta2 in fp16"},
    ),
    Rule(
        "A version after a slash is part of the name",
        re.compile(r"\b([A-Z]{2,})/(?=\d(?![\d/]))"),
        r"\1",
        {"use HTTP/2": "use HTTP2", "GB/20": "GB/20"},
        needs="/",
    ),
    Rule(
        "`12L` counts layers",
        re.compile(r"\b(\d{1,2})L\b"),
        r"layers=\1",
        {"12L wide": "layers=12 wide"},
    ),
    Rule(
        "Spaces around an equals sign mean nothing",
        pattern(r"(?<=\w) = (?=[\d.-]|(?:true|false)\b)"),
        "=",
        {"HEAD_DIM = 64": "HEAD_DIM=64"},
        needs=" = ",
    ),
)


def plainly(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text)).strip()
    for rule in RULES:
        if rule.needs in text.lower():
            text = rule.pattern.sub(rule.replacement, text)
    return text
