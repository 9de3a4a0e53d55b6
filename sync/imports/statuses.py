"""The words that logs use for how an experiment ended."""

import re
from functools import lru_cache

from sync.imports.log import words_of

BASELINE, KEEP, DISCARD, CRASH = "baseline", "keep", "discard", "crash"
RAN = "ran"  # it finished, and the log does not say whether it was kept
PENDING = "pending"
MEASURE = "measure"  # a measurement with no change to judge
UNCLEAR = "unclear"  # a journal's entry that has no verdict, or says that it cannot tell
INFRA = "infra"  # the machine or the set-up failed, and not the idea
RERUN = "rerun"  # the same code, measured again
SKIP = "skip"  # a row that tried nothing
NOTE = "note"  # a remark between experiments

_WORDS = {
    BASELINE: "baseline base rebaseline initial init reference drift 基线",
    KEEP: "keep kept keeper accept accepted adopt adopted merge merged improved improvement better win won "
    "confirmed winner best promote promoted committed retain retained 保留",
    DISCARD: "discard discarded revert reverted reject rejected drop dropped rollback rolled undo undone "
    "worse regress regressed regression neutral same tie unchanged noop lose lost abandoned "
    "pruned refuted kill 丢弃 放弃 回滚",
    CRASH: "crash crashed fail failed failure error errored oom timeout timed broken broke invalid killed "
    "aborted diverged blocked exception violation violated oversize oversized 崩溃 失败",
    INFRA: "infra infrastructure preempted",
    RERUN: "rerun retest replicate remeasure",
    SKIP: "skip skipped",
    RAN: "ok success successful succeeded pass passed done complete completed finished",
    PENDING: "pending running queued started planned todo wip progress waiting scheduled",
    MEASURE: "measure measured measurement",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_SIGNS = {KEEP: "✅✓✔☑👍🟢🏆", DISCARD: "❌✗✘✖👎🔴↩⛔🚫", CRASH: "💥💀", PENDING: "⏳🚧🔄"}
MEANING_OF_SIGN = {sign: meaning for meaning, signs in _SIGNS.items() for sign in signs}
_IN_A_COLUMN = MEANING_OF_SIGN | {"🔥": CRASH}  # in prose it is praise
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), KEEP) | dict.fromkeys(("no", "n", "false", "0"), DISCARD)
_NOTES = ("refine", "pivot", "search", "split", "note", "lesson", "insight", "comment")
_NEGATIONS = ("no", "not", "non")

_A_START = re.compile(r"base-?line|基线|\b(?:initial|original|unmodified|starting point|as[- ]is)\b", re.I)
# "15-min baseline" measures anew. "beats baseline", "baseline + rope" and "baseline model with…" do not.
_A_NEW_START = re.compile(
    r"\W*(?:re-?baselined?|(?:(?:new|fresh|clean|second|re-?run|\d\S*) ){1,2}baseline)\b(?! *\+| continu)"
    r"|\W*baseline *(?:$|[(:]|re-?run)",
    re.I,
)
_A_RERUN = re.compile(
    r"\b(?:re-?(?:run|ran|test|measur|check|verif)|noise|again\b|repeat|reproduc|varian[ct]e|verif|confirm"
    r"|sanity|stability|same (?:code|commit|config)|no (?:code )?change|unchanged)",
    re.I,
)
_A_REVERT = re.compile(r"(?:^|[(\[])(?:revert|discard)(?:ed)? *[:)\]]", re.I)
_A_FAILURE = re.compile(r"\b(?:crash|fail|oom\b|out of memory|time[d ]*out|diverge|nan\b|killed)", re.I)


@lru_cache(maxsize=1024)
def meaning_of(status: str) -> str | None:
    """What a status such as `KEPT`, `keep (simpler)`, `not kept` or `✅` means, if it is known."""
    words = words_of(status)
    if len(words) == 1 and words[0] in _NOTES:
        return NOTE
    if words and words[0] in _NEGATIONS and len(words) > 1:
        return DISCARD if _MEANINGS.get(words[1]) == KEEP or words[1] in ("op", "change", "gain") else None
    # Only a short status is searched: in a sentence, any of these words may turn up.
    known = [_MEANINGS[word] for word in words[: 3 if len(words) <= 3 else 1] if word in _MEANINGS]
    signed = [_IN_A_COLUMN[sign] for sign in status[:2] if sign in _IN_A_COLUMN]
    if INFRA in known:  # as in crash_infra
        return INFRA
    return next((meaning for meaning in known + signed if meaning != RAN), RAN if known else None)


def answer_of(status: str) -> str | None:
    """The same, in a column known to hold statuses, where yes and no answer "was it kept?"."""
    return _ANSWERS.get(status.partition("(")[0].strip().lower()) or meaning_of(status)


def is_status(cell: str) -> bool:
    return len(cell) <= 24 and len(cell.split()) <= 2 and meaning_of(cell) is not None


def describes_baseline(text: str, *, first: bool) -> bool:
    """Whether a kept row is a starting point. It takes plainer words once another row has been kept."""
    return bool(_A_START.search(text) if first else _A_NEW_START.match(text))


def describes_revert(text: str) -> bool:
    """As where a check was passed, and the description says `REVERT: slower`."""
    return _A_REVERT.search(text) is not None


def describes_rerun(text: str) -> bool:
    return _A_RERUN.search(text) is not None


def describes_failure(text: str) -> bool:
    return _A_FAILURE.search(text) is not None
