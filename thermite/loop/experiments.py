"""Follows a loop's commits: which are experiments, what each changed, and which is running now."""

import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from kb.changes.diffs import changes_in, digest
from kb.protocol.text import cut, one_line
from thermite.loop import diffing, git, history, log, state
from thermite.loop.git import Commit
from thermite.loop.state import Loop

# An experiment with no row lapses after three times the last one's length, within these seconds.
SHORTEST_LAPSE, LONGEST_LAPSE = 30 * 60, 12 * 3600
KEEP_SECONDS = 30 * 86_400  # a diff whose row never came
_UNFINISHED_ROW = re.compile(rb"""(^|[\t,;|"])(running|pending|in.progress)($|[\t,;|"])""", re.IGNORECASE)


class Experiment(NamedTuple):
    title: str
    diff: str
    base: str | None
    commits: list[str]  # oldest first; none, if the change is not committed
    started: float
    lapse: float
    log_size: int  # of the log when it started
    took: float | None = None  # seconds until its row came

    @property
    def is_open(self) -> bool:
        return self.took is None and time.time() < self.started + self.lapse

    def as_running(self, *, with_diff: bool) -> dict[str, Any]:
        """An entry of the event `work_in_progress`."""
        until = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.started + self.lapse))
        entry: dict[str, Any] = {"title": self.title, "until": until}
        if self.commits:
            entry["commit"] = self.commits[-1]
        if with_diff and (fingerprint := digest(self.diff)):
            entry |= {"digest": fingerprint, "changes": changes_in(self.diff)}
        return entry


def last(loop: Loop, content: bytes) -> Experiment | None:
    """The last experiment, ended if the log has its row. The caller holds the lock `state`."""
    fields = state.read(loop.folder / "experiment.json")
    if not fields:
        return None
    experiment = Experiment(**fields)
    if experiment.took is None and _has_row(loop, experiment, content):
        experiment = _keep(loop, experiment._replace(took=time.time() - experiment.started))
    return experiment


def running(loop: Loop, content: bytes) -> Experiment | None:
    """The last experiment, unless it has ended, lapsed or been reset. The caller holds the lock `state`."""
    experiment = last(loop, content)
    if not (experiment and experiment.is_open):
        return None
    return experiment if not experiment.commits or git.holds(loop.root, experiment.commits[-1]) else None


def note_commit(loop: Loop) -> list[tuple[str, str]]:
    """Saves HEAD's diff. If it is an experiment, gives what to ask about it, as (idea, diff)."""
    [commit] = git.history(loop.root, "HEAD", limit=1)
    without = log.left_out(loop)
    with loop.locked("state"):
        content = log.refresh(loop)
        before = last(loop, content)
        goes_on = before and before.is_open and commit.parent in before.commits[: history.MAX_COMMITS - 1]
        unfinished = before if goes_on else None
        earlier = (
            unfinished.commits[: unfinished.commits.index(commit.parent or "") + 1] if unfinished else []
        )
        base = unfinished.base if unfinished else commit.parent
        own = diffing.diff_between(loop.root, commit.parent, commit.sha, without=without)
        whole = diffing.diff_between(loop.root, base, commit.sha, without=without) if unfinished else own
        # Saved even when it seems to be no experiment: the log has the last word on that.
        if loop.settings.diffs and whole:
            saved = {"diff": whole, "own": own, "earlier": earlier}
            state.write(loop.folder / "diffs" / f"{commit.sha}.json", saved)

        commits = [*earlier, commit.sha]
        if commit.is_merge or _is_rebasing(loop):
            return []
        if before and (_only_amends(loop, before, whole) or (unfinished and not digest(own))):
            _keep(loop, before._replace(commits=commits))
            return []
        if not digest(own):
            return []
        if not digest(whole) or history.is_revert(loop.root, commit, before.diff if before else "", without):
            if unfinished:  # given up before it was measured
                _keep(loop, unfinished._replace(took=0))
            return []
        title = _title(f"{unfinished.title}; {commit.subject}" if unfinished else commit.subject)
        experiment = Experiment(title, whole, base, commits, time.time(), _lapse(before), len(content))
        _keep(loop, experiment._replace(took=0) if _was_measured(commit, before, content) else experiment)
    return [(title, whole), (_title(commit.subject), own)] if unfinished else [(title, whole)]


def note_start(loop: Loop, *, idea: str, diff: str) -> None:
    """An uncommitted change is being measured: it is running, and the log's next row takes its diff."""
    title = _title(idea or ", ".join("{setting} → {after}".format(**change) for change in changes_in(diff)))
    with loop.locked("state"):
        content = log.refresh(loop)
        lapse = _lapse(last(loop, content))
        log.set_aside(loop, content, next_diff=diff if loop.settings.diffs else "")
        if digest(diff):
            _keep(loop, Experiment(title, diff, None, [], time.time(), lapse, len(content)))


def saved_diffs(loop: Loop, rows: bytes) -> dict[str, str]:
    """The saved diffs of the commits that these rows name."""
    names = tuple(history.rows_by_hash(rows))
    diffs = {}
    for path in saved(loop):
        if path.stem.startswith(names) and (kept := state.read(path)):
            # A loop may commit several experiments before it logs any.
            is_apart = any(sha.startswith(names) for sha in kept["earlier"])
            diffs[path.stem] = kept["own"] if is_apart else kept["diff"]
    return diffs


def saved(loop: Loop) -> list[Path]:
    return list((loop.folder / "diffs").glob("[0-9a-f]*.json"))


def forget_old(loop: Loop) -> None:
    for path in saved(loop):
        if time.time() - path.stat().st_mtime > KEEP_SECONDS:
            path.unlink()


def _keep(loop: Loop, experiment: Experiment) -> Experiment:
    state.write(loop.folder / "experiment.json", experiment._asdict())
    return experiment


def _has_row(loop: Loop, experiment: Experiment, content: bytes) -> bool:
    """A new row counts as the experiment's, unless it names only other commits or has no result yet."""
    if len(content) == experiment.log_size or content.count(b"\n") < 2:
        return False
    if not experiment.commits:
        rows = content[experiment.log_size :] if len(content) > experiment.log_size else content
        return not all(b'"type":' in row for row in rows.splitlines())  # pi-autoresearch also logs its hooks
    if _UNFINISHED_ROW.search(row := content.rstrip().rpartition(b"\n")[2]):
        return False
    names = list(history.rows_by_hash(row))
    if any(sha.startswith(tuple(names)) for sha in experiment.commits):
        return True
    return not (names and git.resolve(loop.root, names))


def _was_measured(commit: Commit, before: Experiment | None, content: bytes) -> bool:
    """Some loops measure and log first, and commit only then."""
    row = b"".join(content.splitlines()[-1:])
    is_new_row = before is None or len(content) > before.log_size
    names_commit = any(not name.isdigit() for name in history.rows_by_hash(row))
    return is_new_row and not names_commit and commit.subject.encode(errors="replace") in row


def _only_amends(loop: Loop, before: Experiment, diff: str) -> bool:
    """Whether `git commit --amend` left the experiment as it was, and changed only its message or log."""
    if digest(diff) != digest(before.diff):
        return False
    return git.run(loop.root, "reflog", "-1", "--format=%gs").startswith("commit (amend)")


def _is_rebasing(loop: Loop) -> bool:
    return any((loop.folder.parent / name).exists() for name in ("rebase-merge", "rebase-apply"))


def _lapse(before: Experiment | None) -> float:
    if before is None:
        return 2 * SHORTEST_LAPSE
    return min(max(3 * before.took, SHORTEST_LAPSE), LONGEST_LAPSE) if before.took else before.lapse


def _title(text: str) -> str:
    return cut(one_line(text.encode(errors="replace").decode()), 500) or "an uncommitted change"
