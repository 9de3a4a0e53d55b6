"""Follows a loop's commits: which are experiments, what each changed, and which is running now."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kb.changes.diffs import changes_in, digest
from kb.protocol.screening import screened
from kb.text.verdicts import CRASH, DISCARD, KEEP, PENDING
from sync.imports.usual import key_of_line
from thermite.loop import diffing, following, git, history, log, ported, state
from thermite.loop.git import Commit
from thermite.loop.history import Facts
from thermite.loop.state import Loop

# An experiment with no row lapses after three times the last one's length, within these seconds.
SHORTEST_LAPSE, LONGEST_LAPSE = 30 * 60, 12 * 3600
KEEP_SECONDS = 30 * 86_400  # a diff whose row never came
_KEPT_BEHIND = 5
_OUTPUT_BYTES, _OUTPUT_CHARACTERS = 32_000, 2000  # that are screened, and that are kept


class Experiment(NamedTuple):
    title: str
    diff: str
    base: str | None
    commits: list[str]  # oldest first; none, if the change is not committed
    started: float
    lapse: float
    log_size: int  # of the log when it started
    took: float | None = None  # seconds until its row came
    trailers: list[str] = []
    reverted_by: str | None = None  # the commit that undid it before it had a row

    @property
    def is_open(self) -> bool:
        return self.took is None and not self.reverted_by and time.time() < self.started + self.lapse

    def as_running(self, *, with_diff: bool) -> dict[str, Any]:
        """An entry of the event `work_in_progress`."""
        until = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.started + self.lapse))
        entry: dict[str, Any] = {"title": self.title, "until": until}
        if self.commits:
            entry["commit"] = self.commits[-1]
        if with_diff and (fingerprint := digest(self.diff)):
            entry |= {"digest": fingerprint, "changes": changes_in(self.diff)}
        return entry


def last(loop: Loop) -> Experiment | None:
    fields = state.read(loop.folder / "experiment.json")
    return Experiment(**fields) if fields else None


def running(loop: Loop) -> Experiment | None:
    """The last experiment, unless it has ended, lapsed or been undone."""
    experiment = last(loop)
    return experiment if experiment and experiment.is_open and not _is_undone(loop, experiment) else None


def read_log(loop: Loop, *, settle: float = 0, replaced: bytes | None = None) -> bytes:
    """Brings the log's copy up to date and gives it. The caller holds the lock `state`.

    `replaced` is read in place of the log: the last content of a file that another has taken the place of.
    """
    copy = log.copy_of(loop)
    rows = following.whole_rows(log.path_of(loop), earlier=copy, settle=settle, content=replaced)
    content = log.next_copy(loop, copy, rows)
    if replaced is not None and not content.startswith(copy):
        return copy  # it can add rows, but must not undo an edit
    if content != copy:
        # pi-autoresearch also logs its settings and hooks.
        gained = [line for line in following.lines_gained(copy, content) if b'"type":' not in line]
        gained = [line for line in gained if line.strip() and not _is_unfinished(line)]
        if gained and content.count(b"\n") > 1:
            _note_output(loop, gained[-1])
            _note_rows(loop, gained if copy and content.startswith(copy) else gained[-1:], content)
        log.keep(loop, copy, content)
    return content


def note_commit(loop: Loop) -> list[tuple[str, str]]:
    """Saves HEAD's diff. If it is an experiment, gives what to ask about it, as (idea, diff)."""
    [commit] = git.history(loop.root, "HEAD", limit=1)
    without = log.left_out(loop)
    with loop.locked("state"):
        content = read_log(loop)
        before = last(loop)
        goes_on = before and before.is_open and commit.parent in before.commits[: history.MAX_COMMITS - 1]
        unfinished = before if goes_on else None
        earlier = (
            unfinished.commits[: unfinished.commits.index(commit.parent or "") + 1] if unfinished else []
        )
        unkept = _unkept(loop)
        is_on_a_failure = not unfinished and commit.parent in unkept
        base = unfinished.base if unfinished else unkept.get(commit.parent or "", commit.parent)
        own = diffing.diff_between(loop.root, commit.parent, commit.sha, without=without)
        own_digest = digest(own)
        whole, whole_digest = own, own_digest
        if base != commit.parent:
            whole = diffing.diff_between(loop.root, base, commit.sha, without=without)
            whole_digest = digest(whole)
        if is_on_a_failure and not (own_digest and whole_digest):
            _note_unkept(loop, [commit.sha], base)
        own_trailers = [*history.trailers_of(commit), *ported.trailers_for(loop.root, own)]
        is_carried = unfinished or (before and is_on_a_failure and ported.holds(whole, before.diff))
        trailers = [*(before.trailers if before and is_carried else ()), *own_trailers]
        # Saved even when it seems to be no experiment: the log has the last word on that.
        if whole_digest or (is_on_a_failure and own_digest):
            saved = {"diff": whole, "own": own, "earlier": earlier, "trailers": [trailers, own_trailers]}
            state.write(loop.folder / "diffs" / f"{commit.sha}.json", saved | {"base": base})

        commits = [*earlier, commit.sha]
        if commit.is_merge or _is_rebasing(loop):
            return []
        if before and (_only_amends(loop, before, whole) or (unfinished and not own_digest)):
            _keep(loop, before._replace(commits=commits, trailers=trailers))
            return []
        # A kept change comes again when it is amended, cherry-picked or squashed.
        if not own_digest or (not unfinished and own_digest in _kept_digests(loop)):
            return []
        # On top of a failure, "revert that, try this" is an experiment: `whole` holds only the new part.
        last_diff = before.diff if before else ""
        if not whole_digest or (
            not is_on_a_failure and history.is_revert(loop.root, commit, last_diff, without)
        ):
            if unfinished:  # given up before it was measured
                _keep(loop, unfinished._replace(reverted_by=commit.sha))
            return []
        title = _title(f"{unfinished.title}; {commit.subject}" if unfinished else commit.subject)
        took = 0 if _was_measured(commit, before, content) else None
        lapse = _lapse(before)
        _keep(loop, Experiment(title, whole, base, commits, time.time(), lapse, len(content), took, trailers))
    return [(title, whole), (_title(commit.subject), own)] if unfinished else [(title, whole)]


def note_start(loop: Loop, *, idea: str, diff: str) -> None:
    """An uncommitted change is being measured: it is running, and the log's next row takes its diff."""
    title = _title(idea or ", ".join("{setting} → {after}".format(**change) for change in changes_in(diff)))
    with loop.locked("state"):
        size, before = len(read_log(loop)), last(loop)
        if digest(diff):
            trailers = ported.trailers_for(loop.root, diff)
            _keep(loop, Experiment(title, diff, None, [], time.time(), _lapse(before), size, None, trailers))
        elif before and before.took is None and not before.commits:  # the last change was dropped
            _keep(loop, before._replace(took=0))


def saved_facts(loop: Loop, rows: bytes) -> dict[str, Facts]:
    """What was saved for the commits that these rows name, and for single lines."""
    names = tuple(history.rows_by_hash(rows))
    facts = {}
    for path in saved(loop):
        if path.stem.startswith(("line-", "a-")):
            facts[path.stem] = state.read(path)
        elif path.stem.startswith(names) and (kept := state.read(path)):
            # A loop may commit several experiments before it logs any.
            is_apart = any(sha.startswith(names) for sha in kept["earlier"])
            said = history.said_by(kept.get("trailers", [[], []])[is_apart])
            facts[path.stem] = {"commit": path.stem, "diff": kept["own" if is_apart else "diff"], **said}
            facts[path.stem]["same_code"] = not (is_apart or digest(kept["diff"]))
            facts[path.stem]["base"] = None if is_apart else kept.get("base")
    for known in facts.values():
        if "base" in known:
            known["parents"] = _parents(loop, known.pop("base"))
    return facts


def save_facts(loop: Loop, key: str, facts: Facts) -> None:
    path = loop.folder / "diffs" / f"{key}.json"
    state.write(path, state.read(path) | facts)


def saved(loop: Loop) -> list[Path]:
    return list((loop.folder / "diffs").glob("[!.]*.json"))


def forget_old(loop: Loop) -> None:
    for path in saved(loop):
        if time.time() - path.stat().st_mtime > KEEP_SECONDS:
            path.unlink()


def _keep(loop: Loop, experiment: Experiment) -> None:
    state.write(loop.folder / "experiment.json", experiment._asdict())


def _unkept(loop: Loop) -> dict[str, str | None]:
    """Commits whose code was not kept, each with the base that a change on top of it is compared with."""
    return state.read(loop.folder / "unkept.json")


def _note_unkept(loop: Loop, commits: list[str], base: str | None) -> None:
    newest = [*_unkept(loop).items()][-history.MAX_COMMITS :]
    state.write(loop.folder / "unkept.json", dict(newest) | dict.fromkeys(commits, base))


def _kept_digests(loop: Loop) -> list[str]:
    return state.read(loop.folder / "kept.json").get("digests", [])


def _parents(loop: Loop, base: str | None) -> list[str]:
    try:
        commits = git.history(loop.root, base, limit=history.MAX_PARENTS) if base else []
    except git.GitError:  # git no longer has it
        return []
    return history.with_the_same_code(commits, log.left_out(loop))


def _is_undone(loop: Loop, experiment: Experiment) -> bool:
    is_reset = experiment.commits and not git.holds(loop.root, experiment.commits[-1])
    return bool(experiment.reverted_by or is_reset)


def _note_rows(loop: Loop, rows: list[bytes], content: bytes) -> None:
    """Ends the last experiment if one of these new rows is its own."""
    have_failed = all(map(history.has_failed, rows))
    if not have_failed:
        (loop.folder / "unkept.json").unlink(missing_ok=True)
    if not (experiment := last(loop)):
        return
    if experiment.took is not None:
        if experiment.took and experiment.commits and _names_unchanged_head(loop, rows[-1], content):
            save_facts(loop, key_of_line(rows[-1]), {"same_code": True})
        return
    names = tuple(history.rows_by_hash(b"".join(rows)))
    if not any(sha.startswith(names) for sha in experiment.commits):
        row = rows[-1 if experiment.commits else 0]
        facts = {"diff": experiment.diff, "same_code": False, "base": experiment.base}
        facts |= history.said_by(experiment.trailers)
        if experiment.commits:
            # The row may name no commit or, if it was written too late, the one that is left.
            named = set(git.resolve(loop.root, history.rows_by_hash(row)).values())
            is_undone = _is_undone(loop, experiment)
            if named and not (is_undone and named & {experiment.base, experiment.reverted_by}):
                return
            # A commit that waits on its own branch was left, and not given up.
            is_left = not experiment.reverted_by and git.is_on_a_branch(loop.root, experiment.commits[-1])
            facts |= {"commit": experiment.commits[-1], "undone": is_undone and (bool(named) or not is_left)}
        save_facts(loop, key_of_line(row), facts)
    if have_failed and experiment.commits:
        _note_unkept(loop, experiment.commits, experiment.base)
    elif any(KEEP in history.statuses_in(row) for row in rows):
        digests = [*_kept_digests(loop), digest(experiment.diff)]
        state.write(loop.folder / "kept.json", {"digests": digests[-_KEPT_BEHIND:]})
    _keep(loop, experiment._replace(took=time.time() - experiment.started))


def _names_unchanged_head(loop: Loop, row: bytes, content: bytes) -> bool:
    """Whether the row names HEAD, as an earlier one does, and the working tree has no change."""
    head = git.head(loop.root) or ""
    is_again = any(
        head.startswith(name) and content.count(name.encode()) > 1 for name in history.rows_by_hash(row)
    )
    return is_again and not digest(diffing.working_diff(loop.root, without=log.left_out(loop)))


def _is_unfinished(row: bytes) -> bool:
    return PENDING in (said := history.statuses_in(row)) and said.isdisjoint((KEEP, DISCARD, CRASH))


def _note_output(loop: Loop, row: bytes) -> None:
    """Saves the end of what a crashed experiment printed, before the next one overwrites it."""
    settings, experiment = loop.settings, last(loop)
    path = loop.root / settings.output
    # A link could lead to any file of the user's, and a traceback quotes code.
    if not (
        settings.diffs and path.is_file() and not path.is_symlink() and CRASH in history.statuses_in(row)
    ):
        return
    with suppress(OSError), path.open("rb") as file:
        written = path.stat().st_mtime
        # File times are coarse. Beyond that, it is the output of another experiment.
        if (experiment.started if experiment else 0) - 1 <= written <= log.path_of(loop).stat().st_mtime + 1:
            is_cut = file.seek(max(file.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
            lines = file.read(_OUTPUT_BYTES).decode(errors="replace").splitlines()[bool(is_cut) :]
            output = screened("\n".join(lines).strip())[0][-_OUTPUT_CHARACTERS:]
            save_facts(loop, key_of_line(row), {"output": output})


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
    return history.fit_to_send(text, 500) or "an uncommitted change"
