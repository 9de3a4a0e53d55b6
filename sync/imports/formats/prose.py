"""The verdicts and measurements that people write in sentences."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kb.text.verdicts import BASELINE, CRASH, DISCARD, KEEP, MEANING_OF_SIGN, PENDING, RAN, UNCLEAR
from sync.imports import directions, trackers
from sync.imports.log import words_of

UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese characters

# Decisions, which mean the same wherever they stand in an entry.
_DECISIONS = {
    DISCARD: r"discard(?:ed)?|revert(?:ed)?|reject(?:ed)?|refuted|falsified|dispro(?:ved|ven)|rolled back"
    r"|abandon(?:ed)?|dead end|no-go|откат\w*|отклон[её]н[оаы]?|отверг\w+|опроверг\w+|verworfen|abgelehnt"
    r"|widerlegt|rejeté\w*|réfuté\w*|abandonné\w*|descarta\w+|rechaza\w+|refutad\w+|revertid\w+|rejeita\w+"
    r"|scartat\w|odrzucon\w+|reddedildi|ditolak"
    r"|(?:not|never|\w+n['’]t) (?:be )?(?:kept|retained|adopt(?:ed)?|accepted|merged?|promoted?|shipped)",
    KEEP: r"kept|accepted|adopted|confirmed|promoted|new best|принят[оаы]?|оставл\w+|подтвер[дж]\w+|behalten"
    r"|übernommen|bestätigt|conserv(?:é\w*|er|ar|ad\w+)|gardé\w*|retenue?|adopt(?:é\w*|ad\w+)|confirm(?:é\w*|ad\w+)"
    r"|acei?p?tad\w+|aceit[oa]|mant(?:ener|er|id\w+|enid\w+)|confermat\w|przyjęt\w|diterima",
}
# Words that are a verdict only at the start of a field that holds one.
_VERDICTS = {
    DISCARD: r"(?:keep|stay with) (?:the )?(?:baseline|current|previous|existing|original|default|old)"
    r"|(?:no|without) (?:real |clear |significant |measurable )?"
    r"(?:improvement|gain|change|effect|benefit|win)s?"
    r"|(?:not|never|\w+n['’]t) (?:be )?(?:keep|adopt\w*|confirmed|supported|help\w*|work\w*|improv\w+"
    r"|better|worth|beat|deployed|applied|used?|success(?:ful)?|selected|chosen|retenue?)"
    r"|не (?:принят|помог|подтвер|сработ|улучш)\w*|nicht \w+"
    rf"|{_DECISIONS[DISCARD]}|drop(?:ped)?|rollback|fail(?:ed|ure|s)?|worse|slower|regress(?:ed|ion)?|negative"
    r"|unsuccessful|ineffective|shelved"
    r"|underperform(?:ed|s)?|neutral|null|tie|hurts?|killed|хуже|провал\w*|неудач\w+|schlechter|échec|peor|pior",
    CRASH: r"crash(?:ed|es)?|oom|out of memory|timed out|timeout|diverged|aborted|broken|checks.failed",
    UNCLEAR: r"inconclusive|mixed|partial(?:ly)?|unclear|marginal|superseded|retracted"
    r"|invalid(?:ated)?|частично",
    PENDING: r"pending|planned|running|queued|todo|tbd|in progress|not (?:yet )?(?:started|run)|proposed|wip"
    r"|deferred|postponed|untested|^open(?= *(?:$|\())",
    BASELINE: r"(?:new )?baseline(?= *(?:$|[.(,;—–]|established|set\b))",
    KEEP: rf"{_DECISIONS[KEEP]}|keep(?:er)?|accept|adopt|promote|merged?|shipp?e?d?|win(?:ner)?|won"
    r"|success(?:ful)?|deploy(?:ed)?|approved|landed|retained"
    r"|succeeded|supported|validated|improve(?:d|ment)|better|faster|positive|work(?:s|ed)|лучше|успех|успешно"
    r"|besser|erfolg\w*|succès|éxito|sucesso|mejor|melhor",
    RAN: r"done|completed?|finished|pass(?:ed)?|ok|готово|заверш[её]н\w*",
}
# These scripts put no spaces between words.
_UNSPACED_VERDICTS = {
    DISCARD: "[不未][保採采][留用纳納]|不成立|无效|無效|无提升|放[弃棄]|丢弃|回[滚滾退]"
    "|失[败敗](?![率案样])|否[决決定]|拒[绝絕]|[证證][伪偽]|却下|棄却|기각|폐기|실패|롤백|미채택",
    BASELINE: "^基[线線]$",
    # With another word after it, it is a success rate, or something else that is kept.
    KEEP: r"(?:保留|[采採][纳納用]|成功|有效|成立|接受)(?=[该此本这为作すし]|\s*(?:$|[^\w\s-]))"
    "|채택|유지|성공",
    RAN: "完成|完了|완료",
}
_MEANING_OF_SIGN = MEANING_OF_SIGN | dict.fromkeys("⚠🟡❓➖", UNCLEAR)
_ANSWERS = {"yes": KEEP, "no": DISCARD, "да": KEEP, "нет": DISCARD}


def _any_of(spaced: dict[str, str], unspaced: dict[str, str]) -> re.Pattern[str]:
    def words(meaning: str) -> str:
        return rf"(?<![\w-])(?:{spaced[meaning]})(?!\w|-[a-z]| rate\b|/loss)" + (
            f"|{unspaced[meaning]}" if meaning in unspaced else ""
        )

    return re.compile("|".join(f"(?P<{meaning}>{words(meaning)})" for meaning in spaced), re.I)


_VERDICT, _DECISION = _any_of(_VERDICTS, _UNSPACED_VERDICTS), _any_of(_DECISIONS, {})
# It does not reach across a stop or a comma, as in "No gain. Reverted."
_HEDGE = re.compile(
    r"(?:n['’]t|\b(?:if|not|no|none|nothing|never|neither|nor|unless|whether|would|should|will|may|be|to"
    r"|не|nicht|non|pas))[^\w.,;!(—–→\n]+(?:\w+[^\w.,;!(—–→\n]+)?$|[不未没沒否若]\w{0,2}$",
    re.I,
)
# Praise, which is no decision: "better drawdown, but lower returns".
_PRAISE = re.compile(r"improve|better|faster|positive|work|лучше|besser|mejor|melhor", re.I)
_KEEPS = re.compile(r"keep|accept|adopt|promote|merge|ship", re.I)
_RESERVATION = re.compile(r"\b(?:but|(?:al)?though|however|yet|но|aber|pero|mas)\b", re.I)
_THE_TRY = re.compile(r"\b(?:hypothesis|idea|change|experiment|approach|this|it)(?: is| was)? $", re.I)
_NO_OBJECT = re.compile(
    r" *(?:$|[^\w\s]|(?:it|this|the change|as|than|because|since|for now"
    r"|to (?:the )?(?:baseline|previous))\b)",
    re.I | re.M,
)
_CLAUSE_START = re.compile(r"(?:^|[\n.!,;:(—–→-]|\b(?:so|we|i|and|but|was|were|is|are))\s*$", re.I)
_CLAUSE_END = re.compile(r"[.;!]\s|[。；]|\s[—–-]+\s|\n|, but\b")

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
    found = [match for match in _VERDICT.finditer(opening) if _is_plain(match)]
    judged = [match for match in found if match.lastgroup != RAN]
    leads = judged and _length(opening[: judged[0].start()]) <= 1
    is_clear = leads or len({match.lastgroup for match in judged}) == 1
    decided = decision_in(text, in_passing=not is_sentence(text))
    if judged and is_clear and (leads or not is_sentence(opening) or _ends_a_loss(judged[0])):
        verdict = Verdict(judged[0][0], judged[0].lastgroup or "", in_prose=not leads)
        if verdict.meaning in (CRASH, DISCARD) or _DECISION.match(verdict.word):
            return verdict
        if decided and decided.meaning == DISCARD and _KEEPS.match(verdict.word):
            # "Keep the cache; the batching was reverted" does not say which of them was the try.
            return verdict if _NO_OBJECT.match(opening, judged[0].end()) else Verdict("", UNCLEAR)
        if decided and decided.meaning == DISCARD:  # in "faster, but reverted" the decision counts
            return decided
        if _PRAISE.match(verdict.word) and _RESERVATION.search(text.partition(". ")[0]):
            return decided or sign
        return verdict
    if decided or (sign and found and sign.meaning != KEEP):
        return decided or sign
    if found:
        return None if judged else Verdict(found[0][0], RAN)
    first = next(iter(words_of(opening)), "")
    is_answer = first in _ANSWERS and re.fullmatch(r"\W*\w+\s*(?:[(,].*)?\W*", opening)
    return sign or (Verdict(first, _ANSWERS[first]) if is_answer else None)


def decision_in(text: str, *, in_passing: bool = True) -> Verdict | None:
    """What a whole passage decides, if it decides one thing.

    Without `in_passing`, a word counts only where it is about the try, unlike "kept 20 features".
    """
    found = [
        Verdict(match[0], match.lastgroup or "", in_prose=True)
        for match in filter(_is_plain, _DECISION.finditer(text))
        # People confirm findings far more often than their hypothesis.
        if (in_passing and not match[0].startswith("confirm")) or _is_about_the_try(match)
    ]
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
    # As in "kept 20 features", "running ./bench" and "(partial) against the full one".
    has_object = start and re.match(r" \d+ [^\W\d]| [:./]+\w|\) +[^\W\d]", rest)
    is_shouted = start is not None and start[0].isupper() and len(start[0]) > 3
    return is_shouted or not (has_object or re.match(r"\ufe0f?\s*[^\W\d]", rest))


def _ends_a_loss(match: re.Match[str]) -> bool:
    """Deep in a sentence, "did not help." is a verdict. "The regression tests" and "a baseline" are not."""
    return match.lastgroup in (DISCARD, CRASH) and _NO_OBJECT.match(match.string, match.end()) is not None


def _is_about_the_try(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - 40, 0) : match.start()]
    if _THE_TRY.search(before):
        return True
    if match.lastgroup == KEEP and re.search(r"\b(?:is|was|are|were) $", before):
        return False  # as in "the first row is kept"
    if match[0].lower().startswith("confirm") and match.string.startswith(":", match.end()):
        return False  # a finding follows
    stands_alone = _CLAUSE_START.search(before), _NO_OBJECT.match(match.string, match.end())
    return any(stands_alone) if match[0].isupper() else all(stands_alone)


def is_sentence(text: str) -> bool:
    return _length(re.split(r"[.!] |。", text)[0]) > 4


def _length(text: str) -> int:
    """In words. Chinese and Japanese have about two characters to a word, and no spaces."""
    return sum(bool(words_of(piece)) for piece in re.sub(f"[{UNSPACED}]{{1,2}}", " x ", text).split())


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
