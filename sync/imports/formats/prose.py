"""The verdicts and measurements that people write in sentences."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sync.imports import directions, trackers
from sync.imports.log import words_of
from sync.imports.statuses import BASELINE, CRASH, DISCARD, KEEP, MEANING_OF_SIGN, PENDING, RAN, UNCLEAR

# Decisions, which mean the same wherever they stand in an entry.
_DECISIONS = {
    DISCARD: r"discard(?:ed)?|revert(?:ed)?|reject(?:ed)?|refuted|falsified|dispro(?:ved|ven)|rolled back"
    r"|abandon(?:ed)?|dead end|no-go|откат\w*|отклон[её]н[оаы]?|отверг\w+|опроверг\w+|verworfen|abgelehnt"
    r"|widerlegt|rejeté\w*|réfuté\w*|abandonné\w*|descarta\w+|rechaza\w+|refutad\w+|revertid\w+|rejeita\w+"
    r"|scartat\w|odrzucon\w+|reddedildi|ditolak",
    KEEP: r"kept|accepted|adopted|confirmed|promoted|new best|принят[оаы]?|оставл\w+|подтвер[дж]\w+|behalten"
    r"|übernommen|bestätigt|conserv(?:é\w*|er|ar|ad\w+)|gardé\w*|retenue?|adopt(?:é\w*|ad\w+)|confirm(?:é\w*|ad\w+)"
    r"|acei?p?tad\w+|aceit[oa]|mant(?:ener|er|id\w+|enid\w+)|confermat\w|przyjęt\w|diterima",
}
# Words that are a verdict only at the start of a field that holds one.
_VERDICTS = {
    DISCARD: r"(?:keep|stay with) (?:the )?(?:baseline|current|previous|existing|original|default|old)"
    r"|(?:no|without) (?:real |clear |significant |measurable )?"
    r"(?:improvement|gain|change|effect|benefit|win)s?"
    r"|(?:not|never|\w+n['’]t) (?:be )?(?:kept|keep|adopt\w*|accepted|confirmed|supported|help\w*|work\w*"
    r"|improv\w+|better|merged|promoted|worth|beat|deployed|shipped|applied|used|selected|chosen|retenue?)"
    r"|не (?:принят|помог|подтвер|сработ|улучш)\w*|nicht \w+"
    rf"|{_DECISIONS[DISCARD]}|drop(?:ped)?|rollback|fail(?:ed|ure|s)?|worse|slower|regress(?:ed|ion)?|negative"
    r"|underperform(?:ed|s)?|neutral|null|tie|hurts?|killed|хуже|провал\w*|неудач\w+|schlechter|échec|peor|pior",
    CRASH: r"crash(?:ed|es)?|oom|out of memory|timed out|timeout|diverged|broken|checks.failed",
    UNCLEAR: r"inconclusive|mixed|partial(?:ly)?|unclear|marginal|superseded|invalid(?:ated)?|частично",
    PENDING: r"pending|planned|running|queued|todo|tbd|in progress|not (?:yet )?(?:started|run)|proposed|wip"
    r"|deferred|postponed|untested|^open(?= *(?:$|\())",
    BASELINE: r"(?:new )?baseline(?= *(?:$|[.(,;—–]|established|set\b))",
    KEEP: rf"{_DECISIONS[KEEP]}|keep(?:er)?|accept|adopt|promote|merged?|shipp?e?d?|win(?:ner)?|won"
    r"|success(?:ful)?|deploy(?:ed)?|approved|landed"
    r"|succeeded|supported|validated|improve(?:d|ment)|better|faster|positive|work(?:s|ed)|лучше|успех|успешно"
    r"|besser|erfolg\w*|succès|éxito|sucesso|mejor|melhor",
    RAN: r"done|completed?|finished|pass(?:ed)?|ok|готово|заверш[её]н\w*",
}
# These scripts put no spaces between words.
_UNSPACED = {
    DISCARD: "[不未][保採采][留用纳納]|不成立|无效|無效|无提升|放[弃棄]|丢弃|回[滚滾退]"
    "|失[败敗]|否[决決定]|拒[绝絕]|[证證][伪偽]|却下|棄却|기각|폐기|실패|롤백|미채택",
    BASELINE: "^基[线線]$",
    KEEP: "保留|[采採][纳納用]|成功|有效|成立|接受|채택|유지|성공",
    RAN: "完成|完了|완료",
}
_MEANING_OF_SIGN = MEANING_OF_SIGN | dict.fromkeys("⚠🟡❓➖", UNCLEAR)
_ANSWERS = {"yes": KEEP, "no": DISCARD, "да": KEEP, "нет": DISCARD}


def _any_of(spaced: dict[str, str], unspaced: dict[str, str]) -> re.Pattern[str]:
    def words(meaning: str) -> str:
        return rf"(?<![\w-])(?:{spaced[meaning]})(?!\w|-[a-z])" + (
            f"|{unspaced[meaning]}" if meaning in unspaced else ""
        )

    return re.compile("|".join(f"(?P<{meaning}>{words(meaning)})" for meaning in spaced), re.I)


_VERDICT, _DECISION = _any_of(_VERDICTS, _UNSPACED), _any_of(_DECISIONS, {})
_HEDGE = re.compile(
    r"(?:n['’]t|\b(?:if|not|no|none|nothing|never|neither|nor|unless|whether|would|should|will|may|be|to"
    r"|не|nicht|non|pas))\W+(?:\w+\W+)?$",
    re.I,
)
# Praise, which is no decision: "better drawdown, but lower returns".
_PRAISE = re.compile(r"improve|better|faster|positive|work|лучше|besser|mejor|melhor", re.I)
_RESERVATION = re.compile(r"\b(?:but|(?:al)?though|however|yet|но|aber|pero|mas)\b", re.I)
_THE_TRY = re.compile(r"\b(?:hypothesis|idea|change|experiment|approach|this|it)(?: is| was)? $", re.I)
_NO_OBJECT = re.compile(
    r" *(?:$|[^\w\s]|(?:it|this|the change|as|because|since|for now|to (?:the )?(?:baseline|previous))\b)",
    re.I | re.M,
)
_CLAUSE_START = re.compile(r"(?:^|[\n.!,;:(—–→-]|\b(?:so|we|i|and|but|was|were|is|are))\s*$", re.I)
_CLAUSE_END = re.compile(r"[.;!。；]\s|\s[—–-]+\s|\n|, but\b")

_NUMBER = (
    r"[-+−]?\d+(?:,\d{3})*(?:[.,]\d+)?(?:e-?\d+)?(?:/\d+)?(?: ?(?:%|[nµμum]?s\b|[kKMG]i?B\b|[kM]\b|bytes\b))?"
)
_ARROW = r"\s*(?:-+>|→|=>|⇒|➜)\s*"
_VALUES = re.compile(
    rf"(?<![\w.@/-])(?:from (?P<start>{_NUMBER}) to ~?|(?P<before>{_NUMBER}){_ARROW}~?)?"
    rf"(?P<after>{_NUMBER})(?![\w.]\w|[x×])"
)
_NAME_BEFORE = re.compile(
    r"(?P<name>(?:(?:val|valid|validation|test|dev|eval|train|cv|oof|public|private|macro|mean) )?"
    r"[^\W\d][\w@/.-]*)"
    r"(?: ?\([^()]{0,20}\))?"
    r"(?: (?:of|is|was|at|to|went|rose|fell|reached|dropped|improved|increased|decreased)){0,2}"
    r"\s*[:=≈：]?\s*~?$",
    re.I,
)
_NAME_AFTER = re.compile(r" (?P<name>(?:(?:val|test|dev) )?[^\W\d][\w@/-]*)")
_NO_RESULT = re.compile("delta|diff|change|gain|expected|target|std|baseline|before|every|interval")
_OF_ANOTHER = re.compile(
    r"(?:\b(?:vs\.?|versus|than|baseline|previous|prior|target|expected|by|from|Δ|delta)|[<>≤≥])\W*$", re.I
)


class Verdict(NamedTuple):
    word: str  # as written
    meaning: str
    in_prose: bool = False  # a sentence gave it, and not a field's opening


class Measurement(NamedTuple):
    name: str  # empty where the text gives only a number
    value: str
    before: str = ""
    in_prose: bool = False


def from_prose(measurements: Iterable[Measurement]) -> list[Measurement]:
    return [measured._replace(in_prose=True) for measured in measurements]


def verdict_in(text: str) -> Verdict | None:
    """What a field such as Verdict or Decision says. Its opening decides, or else words that all agree."""
    text = text[:600]
    sign = next(
        (Verdict(s, _MEANING_OF_SIGN[s]) for s in text[:3] + text[-2:] if s in _MEANING_OF_SIGN), None
    )
    opening = _CLAUSE_END.split(text, maxsplit=1)[0]
    found = [
        Verdict(match[0], match.lastgroup or "") for match in _VERDICT.finditer(opening) if _is_plain(match)
    ]
    judged = [verdict for verdict in found if verdict.meaning != RAN]
    leads = judged and len(words_of(opening.partition(judged[0].word)[0])) <= 1
    decided = decision_in(text)
    if judged and (leads or len({verdict.meaning for verdict in judged}) == 1):
        verdict = judged[0]._replace(in_prose=not leads)
        if verdict.meaning == CRASH or _DECISION.match(verdict.word):
            return verdict
        if decided and decided.meaning == DISCARD:  # in "faster, but reverted" the decision counts
            return decided
        if _PRAISE.match(verdict.word) and (
            _RESERVATION.search(text.partition(". ")[0]) or (not leads and is_sentence(opening))
        ):
            return decided or sign
        return verdict
    if decided or found:
        return decided or (sign if sign and sign.meaning != KEEP else found[0] if not judged else None)
    first = next(iter(words_of(opening)), "")
    is_answer = first in _ANSWERS and re.fullmatch(r"\W*\w+\s*(?:[(,].*)?\W*", opening)
    return sign or (Verdict(first, _ANSWERS[first]) if is_answer else None)


def decision_in(text: str, *, in_passing: bool = True) -> Verdict | None:
    """What a whole passage decides, if it decides one thing.

    Without `in_passing`, a word counts only where it is about the try, unlike "kept 20 features".
    """
    matches = [m for m in _DECISION.finditer(text) if _is_plain(m) and (in_passing or _is_about_the_try(m))]
    found = [Verdict(match[0], match.lastgroup or "", in_prose=True) for match in matches]
    return found[0] if len({verdict.meaning for verdict in found}) == 1 else None


def speaks_of_loss(text: str) -> bool:
    """Whether anything in the text failed or was given up, be it the try or not."""
    return "❌" in text or any(match.lastgroup == DISCARD for match in _DECISION.finditer(text))


def sign_of(text: str) -> Verdict | None:
    """The verdict of the sign with which a text opens."""
    return Verdict(text[0], _MEANING_OF_SIGN[text[0]]) if text[:1] in _MEANING_OF_SIGN else None


def is_only_verdict(text: str) -> bool:
    """Whether the text opens with a verdict or its sign, as in `KEPT (new best)`."""
    start = _VERDICT.match(text.lstrip("".join(_MEANING_OF_SIGN) + "\ufe0f [("))
    rest = start.string[start.end() :] if start else text[1:] if text[:1] in _MEANING_OF_SIGN else "word"
    return not re.match(r"\ufe0f?\s*[^\W\d]", rest) or bool(
        start and start[0].isupper() and len(start[0]) > 3
    )


def _is_about_the_try(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 40, 0) : match.start()]
    if _THE_TRY.search(before):
        return True
    if match[0].lower().startswith("confirm") and match.string.startswith(":", match.end()):
        return False  # a finding follows
    stands_alone = _CLAUSE_START.search(before), _NO_OBJECT.match(match.string, match.end())
    return any(stands_alone) if match[0].isupper() else all(stands_alone)


def is_sentence(text: str) -> bool:
    return len(re.split(r"[.!。] ", text)[0].split()) > 4


def _is_plain(match: re.Match[str]) -> bool:
    """Neither denied nor only foreseen, as in "would be kept"."""
    return not _HEDGE.search(match.string[max(match.start() - 30, 0) : match.start()])


def names_metric(name: str) -> bool:
    words = words_of(name)
    known = directions.named(name) or {"score", "metric", "cv", "lb", "elo"} & set(words)
    derived = "Δ" in name or any(map(_NO_RESULT.fullmatch, words))
    return bool(known) and len(words) <= 5 and not (derived or trackers.names_setting(name))


def measurements_in(text: str) -> list[Measurement]:
    """Such as `MAE 12.0 -> 10.5`, `val_loss=0.81`, `92% accuracy`, or a number with which the text starts."""
    found = []
    text = re.sub(r"(?<=\d)( ?[nµμum]?s) to (?=\d)", r"\1 -> ", text[:5000])
    for match in _VALUES.finditer(text):
        lead, before = (
            text[max(match.start() - 60, 0) : match.start()],
            match["start"] or match["before"] or "",
        )
        name = _NAME_BEFORE.search(lead)
        if name and names_metric(name["name"]):
            lead = lead[: name.start()]
        elif not (
            (name := _NAME_AFTER.match(text, match.end()))
            and names_metric(name["name"])
            and not match["after"].isdigit()
        ):
            name = None
        is_change = match["after"].startswith("+") or (
            match["after"][0] in "-−" and match["after"].endswith("%")
        )
        if is_change or _OF_ANOTHER.search(lead):
            continue
        if name:
            found.append(Measurement(name["name"].rstrip("."), match["after"], before))
        elif not lead.strip(" ~≈") or (before and match["after"][-1].isalpha()):
            found.append(Measurement("", match["after"], before))
    return found
