"""Finds the rows of a run that measure earlier code again."""

import re
from collections import deque

from kb.changes.wording import subjects_of
from kb.protocol.roles import says_again, says_nothing_changed
from kb.protocol.tries import Try

_THE_CODE = re.compile(r"\b(?:baseline|best|champion)\b", re.IGNORECASE)
_HASH = 7  # characters, since logs shorten hashes to different lengths
_OTHER_WORDS = 3  # more than these beside a try's own words describe another change


class Reruns:
    """Give it each row of one run, in order."""

    def __init__(self) -> None:
        self._by_commit: dict[str, Try] = {}
        self._discarded: deque[Try] = deque(maxlen=5)  # since the last kept change
        # Some logs give a discarded try the commit that was reset to. A repeat proves nothing there.
        self._own_commits = 0
        # Nor does it once a repeat has described another change: that loop does not commit each try.
        self._skips_commits = False

    def original_of(self, one: Try, *, code: Try | None, baseline: Try | None) -> Try | None:
        """The earlier row that it measures again, if any. `code` is the last that was kept."""
        again = says_again(one.title)
        earlier = self.with_commit_of(one)
        if earlier and not again and len(_words(one) - _words(earlier)) > _OTHER_WORDS:
            self._skips_commits |= not _THE_CODE.search(" ".join(one.title.split()[:6]))
        is_telling = self._own_commits > 0 and (again or not self._skips_commits)
        if earlier and (is_telling or earlier.title == one.title):
            return earlier if earlier.value is not None else None
        if not (again and code):
            return None
        words = _words(one)
        for earlier in (code, *reversed(self._discarded)):
            theirs = _words(earlier)
            if len(theirs & words) > len(theirs) / 2 and len(words - theirs) <= _OTHER_WORDS:
                return earlier
        if not (says_nothing_changed(one.title) or len(words) <= 1 or _is_of_the_code(one, words)):
            return None
        # Loops call both their first code and their present one "the baseline".
        meant = [code, baseline] if baseline and "baseline" in one.title.lower() else [code]
        return min(meant, key=lambda earlier: abs((earlier.value or 0) - (one.value or 0)))

    def with_commit_of(self, one: Try) -> Try | None:
        return self._by_commit.get(one.commit[:_HASH]) if one.commit else None

    def take(self, one: Try) -> None:
        """For a row that is no rerun."""
        is_kept = one.outcome in ("won", None)
        if one.commit:
            earlier = self.with_commit_of(one)
            if not earlier or earlier.outcome == "broken":
                self._by_commit[one.commit[:_HASH]] = one
            is_new = earlier is None
            self._own_commits += (not is_kept) if is_new else -1
        if is_kept:
            self._discarded.clear()
        elif one.metric:
            self._discarded.append(one)


def _is_of_the_code(one: Try, words: frozenset[str]) -> bool:
    """True for "rerun the current best", and false for "retest rope on the best"."""
    opening = " ".join(one.title.split()[:4])
    return _THE_CODE.search(opening) is not None and " on " not in opening and len(words) <= 2 + _OTHER_WORDS


def _words(one: Try) -> frozenset[str]:
    return frozenset().union(*(terms for terms, _ in subjects_of(one.wordings[0])))
