"""The words that logs, journals and rigs use for how an experiment ended, and what each one means."""

import re
import unicodedata
from functools import lru_cache

BASELINE, KEEP, DISCARD, CRASH = "baseline", "keep", "discard", "crash"
FAILED = "failed"  # a loss if it was measured, and a crash if it was not
INFRA = "infra"  # the machine or the set-up failed, and not the idea
RAN = "ran"  # it finished, and nothing says whether it was kept
PENDING = "pending"
MEASURE = "measure"  # a measurement with no change to judge
RERUN = "rerun"  # the same code, measured again
SKIP = "skip"  # a row that tried nothing
UNCLEAR = "unclear"  # it has no verdict, or one that says that there is no telling
NOTE = "note"  # a remark between experiments

_WORDS = {
    BASELINE: "baseline base rebaseline initial init reference drift 基线",
    KEEP: "keep kept keeper accept accepted adopt adopted merge merged improved improvement better win won "
    "confirmed winner best promote promoted committed retain retained shipped landed supported "
    "保留 采纳 採用 채택 принято принят behalten conservé aceptado aceito",
    DISCARD: "discard discarded revert reverted reject rejected drop dropped rollback rolled undo undone "
    "worse regress regressed regression neutral same tie unchanged noop lose lost abandoned "
    "pruned refuted falsified disproved disproven shelved kill "
    "丢弃 放弃 回滚 回退 却下 기각 откат отклонено verworfen rejeté descartado rechazado",
    CRASH: "crash crashed error errored oom timeout timed broken broke invalid killed "
    "aborted diverged blocked exception violation violated oversize oversized 崩溃",
    FAILED: "fail failed failure 失败",
    INFRA: "infra infrastructure preempted",
    RAN: "ok success successful succeeded pass passed done complete completed finished terminated",
    PENDING: "pending running queued started planned todo wip progress waiting scheduled",
    MEASURE: "measure measured measurement",
    RERUN: "rerun retest replicate remeasure",
    SKIP: "skip skipped",
    UNCLEAR: "unclear inconclusive",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_SIGNS = {KEEP: "✅✓✔☑👍🟢🏆", DISCARD: "❌✗✘✖👎🔴↩⛔🚫", CRASH: "💥💀", PENDING: "⏳🚧🔄"}
MEANING_OF_SIGN = {sign: meaning for meaning, signs in _SIGNS.items() for sign in signs}
_IN_A_COLUMN = MEANING_OF_SIGN | {"🔥": CRASH}  # in a journal it is praise
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), KEEP) | dict.fromkeys(("no", "n", "false", "0"), DISCARD)
_NOTES = ("refine", "pivot", "search", "split", "note", "lesson", "insight", "comment")
_NEGATIONS = ("no", "not", "non")


@lru_cache(maxsize=1024)
def meaning_of(status: str) -> str | None:
    """What a status such as `KEPT`, `keep (simpler)`, `not kept` or `✅` means, if it is known."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", status))
    words = re.findall(r"[^\W_]+", spaced.lower())
    if len(words) == 1 and words[0] in _NOTES:
        return NOTE
    if words and words[0] in _NEGATIONS and len(words) > 1:
        return DISCARD if _MEANINGS.get(words[1]) == KEEP or words[1] in ("op", "change", "gain") else None
    # Only a short status is searched: in a sentence, any of these words may turn up.
    known = [_MEANINGS[word] for word in words[: 3 if len(words) <= 3 else 1] if word in _MEANINGS]
    if INFRA in known:  # as in crash_infra
        return INFRA
    if known[:1] == [FAILED] and len(words) > 1:  # it names the step that failed, as in checks_failed
        return DISCARD if DISCARD in known else CRASH
    signed = [_IN_A_COLUMN[sign] for sign in status[:2] if sign in _IN_A_COLUMN]
    return next((meaning for meaning in known + signed if meaning != RAN), RAN if known else None)


def answer_of(status: str) -> str | None:
    """The same, in a column known to hold statuses, where yes and no answer "was it kept?"."""
    return _ANSWERS.get(status.partition("(")[0].strip().lower()) or meaning_of(status)


def is_status(cell: str) -> bool:
    return len(cell) <= 24 and len(cell.split()) <= 2 and meaning_of(cell) is not None


def meaning_of_failure(*, is_measured: bool) -> str:
    return DISCARD if is_measured else CRASH
