"""Which column of a sheet holds what, from its name and its cells."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from kb.protocol.errors import Refusal
from kb.protocol.text import cut
from kb.text.verdicts import (
    BASELINE,
    CRASH,
    DISCARD,
    FAILED,
    INFRA,
    KEEP,
    PENDING,
    RAN,
    RERUN,
    answer_of,
    is_status,
    meaning_of,
)
from sync.imports import directions, trackers
from sync.imports.dates import is_date
from sync.imports.descriptions import describes_baseline
from sync.imports.log import MAX_COLUMNS, NONE, Choices, ColumnsUsed, Sheet, key_of, words_of
from sync.imports.numbers import is_missing, is_number

# Each role's names, likeliest first.
_NAMES = {
    "status": "status decision verdict outcome result kept keep accepted action state improved 状态 结果 "
    "correctness",
    "description": "description desc change changes change_summary change_description summary hypothesis "
    "idea main_idea what what_changed title experiment notes note comment comments message details name "
    "描述 说明",
    "id": "iteration iter id run run_id exp exp_id experiment experiment_id trial attempt round n no number "
    "trial_number trial_id trial_name index idx cycle generation #",
    "commit": "commit sha hash commit_hash commit_sha git_sha git_commit git_hash rev revision",
    "time": "timestamp ts start_time datetime_start datetime date time created_at created finished_at "
    "started_at when datum fecha дата 日期",
    "reason": "rollback_reason discard_reason failure_reason reason",
    "error": "error error_message exception",
    "size": "n_tasks num_tasks total_tasks n_questions num_questions n_problems num_problems n_cases "
    "num_cases n_eval n_test eval_size eval_n eval_samples eval_examples eval_tasks eval_episodes",
    "metric_name": "metric_name metric",
    "metric": "metric primary_metric metric_value primary score value objective result fitness",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}
BEFORE = {"baseline", "before", "old", "prev", "previous", "parent"}  # words for what a try started from

_COMMIT = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,40}")
_YES_OR_NO = re.compile("true|false|yes|no", re.I)
_NO_ERROR = re.compile("no|false|ok|no error", re.I)
_FLAGGED = (CRASH, FAILED, INFRA, RERUN)  # what a column such as `timed_out` may say of its row
_SAMPLE = 500
_RUN_NAMES = ("tags_mlflow_run_name", "tags_mlflow_runname", "mlflow_run_name", "run_name", "runname", "name")
_CLOCK = re.compile(r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d)?[.\d]*")
# Columns that part a log into several: always, where the log takes no decisions, or with a baseline in each.
_GROUPS = ("kernel_type", "op_type")
_TASKS = ("dataset", "benchmark", "task", "workload")
_TARGETS = (*_TASKS, "target", "kernel", "skill", "suite", "problem", "group")


def roles_named(names: Iterable[str]) -> int:
    """How many roles these cells name, were they a header."""
    short = [name for name in names if len(name) <= 40]
    keys = {key_of(name) for name in short}
    roles = len(set(map(_role_of, keys)) - {None, "error", "size"})
    return roles + any(len(words_of(name)) <= 3 and directions.named(name) for name in short)


def _role_of(key: str) -> str | None:
    return next((role for role, names in NAMES.items() if key in names), None)


def _is_decision(cell: str) -> bool:
    return answer_of(cell) not in (None, RAN, CRASH, FAILED, INFRA, PENDING) and cell.lower() != "pruned"


class ColumnRoles:
    """The name of the column in each role, or None."""

    def __init__(self, sheet: Sheet, choices: Choices | None = None) -> None:
        self._cells: dict[str, list[str]] = {}  # each column's first cells that hold something
        for record in sheet.records:
            for name, cell in record.cells.items():
                # JSON lines may bring new keys without end. The late ones are only ever details.
                if name in self._cells or len(self._cells) < MAX_COLUMNS:
                    sample = self._cells.setdefault(name, [])
                    if len(sample) < _SAMPLE and not is_missing(cell):
                        sample.append(cell)
        self._free = list(self._cells)
        self._given = sheet.roles | self._chosen(choices or Choices())
        self._free = [name for name in self._free if name not in self._given.values()]
        self.flags = [name for name in self._mostly(_YES_OR_NO.fullmatch) if meaning_of(name) in _FLAGGED]
        self._free = [name for name in self._free if name not in self.flags]
        self.status = self._take("status", self._statuses())
        self.decides = bool(self.status and self._share(self.status, _is_decision) > 0)
        # pandas writes its index under no name. Where no column describes its rows, their settings do.
        unnamed = [name for name in self._mostly(str.isdecimal) if re.fullmatch(r"column_\d+", name)]
        has_header = not all(name.startswith("column_") for name in self._cells)
        is_frame = len(unnamed) == 1 and has_header and not self._named("description")
        is_export = sheet.is_export or is_frame or trackers.is_export(self.names)
        self.is_export = is_export and not (self.decides or sheet.roles)
        marked = [name for name in self._free if trackers.marked_setting(name)]
        self._free = [name for name in self._free if name not in marked]
        hashes = [n for n in self._mostly(_COMMIT.fullmatch) if "id" not in words_of(n)]  # not a run's id
        self.commit = self._take("commit", self._named("commit") or hashes)
        ids = [name for name in self._named("id") if not self._is_prose(name)]
        self.id = self._take("id", ids or [n for n in self.names[:1] if n in self._free and self._counts(n)])
        self.time = self._take("time", self._times())
        self.metric_name = self._take("metric_name", self._texts(self._named("metric_name")))
        self.group = self._take("group", self._groups(sheet))
        self.size = self._take("size", list(filter(self.holds_numbers, self._named("size"))))
        errors = [n for n in self._texts(self._named("error")) if not self._share(n, _NO_ERROR.fullmatch)]
        self.error = self._take("error", errors)
        self.description = self._take("description", self._descriptions(has_settings=bool(marked)))
        self.reason = self._take("reason", self._texts(self._named("reason")))
        self.settings = marked or ([] if self.decides or sheet.roles else self._settings())
        if choices and choices.metric:
            self.settings = [name for name in self.settings if name != self.find(choices.metric)]
        rest = [name for name in self._free if name not in self.settings]
        self.numeric = [name for name in rest if self.holds_numbers(name) and not self._counts(name)]
        self.empty = [name for name in rest if not self._cells[name]]
        self.metric: str | None = None  # metrics.py finds it, since that takes the rows

    @property
    def names(self) -> list[str]:
        return list(self._cells)

    def used(self) -> ColumnsUsed:
        return {
            "description": self.description,
            "status": self.status,
            "metric": self.metric,
            "time": self.time,
            "commit": self.commit,
            "group": self.group,
            "settings": self.settings,
        }

    def find(self, wanted: str) -> str | None:
        """The column of this name, in any case, with or without a tracker's prefix."""
        key = key_of(wanted)
        alike = [name for name in self._cells if key_of(name) == key]
        alike += [n for n in self._cells if trackers.marked_result(n) and key_of(n).partition("_")[2] == key]
        alike += [name for name in self._cells if key_of(trackers.setting_of(name)) == key]
        return wanted if wanted in self._cells else next(iter(alike), None)

    def _chosen(self, choices: Choices) -> dict[str, str | None]:
        chosen = {}
        for role, wanted in choices.made().items():
            if role not in ("metric", "direction"):
                chosen[role] = None if wanted == NONE else self.find(wanted)
                if chosen[role] is None and wanted != NONE:
                    names = ", ".join(cut(name, 80) for name in self._cells)
                    raise Refusal(
                        f"{role}: the log has no column named {cut(wanted, 80)}: "
                        f"pass --{role} with {NONE} or one of {names}"
                    )
        return chosen

    def _take(self, role: str, names: list[str]) -> str | None:
        if role in self._given:
            return self._given[role]
        if not names:
            return None
        self._free.remove(names[0])
        return names[0]

    def _named(self, role: str) -> list[str]:
        keys = {key_of(name): name for name in reversed(self._free)}
        return [keys[key] for key in NAMES[role] if key in keys]

    def _share(self, name: str, test: Callable[[str], object]) -> float:
        cells = self._cells.get(name, [])
        return sum(1 for cell in cells if test(cell)) / len(cells) if cells else 0

    def _mostly(self, test: Callable[[str], object]) -> list[str]:
        return [name for name in self._free if self._share(name, test) > 0.5]

    def holds_numbers(self, name: str) -> bool:
        # A loop that mostly crashes writes OOM or timeout where the number would be.
        numbers = self._share(name, is_number)
        return numbers > 0 and numbers + self._share(name, is_status) >= 0.5

    def unreadable_results(self) -> dict[str, str]:
        """A cell of each column that is named as a result and has digits, but no one number, in its cells."""
        return {
            name: self._cells[name][0]
            for name in self._mostly(re.compile(r"[-~]?\d").match)
            if ("metric" in words_of(name) or directions.named(name))
            and not (self.holds_numbers(name) or directions.is_resource(name))
        }

    def _times(self) -> list[str]:
        named = [n for n in self._named("time") if n.lower() != "time" or not self.holds_numbers(n)]
        return sorted(named, key=lambda n: self._share(n, _CLOCK.fullmatch) > 0.5) or self._mostly(is_date)

    def _descriptions(self, *, has_settings: bool) -> list[str]:
        keys = {key_of(name): name for name in self._free}
        run_names = self._texts([keys[key] for key in _RUN_NAMES if key in keys])
        named = self._texts(self._named("description"))
        if self.is_export:
            # A note that is on every run, and is each one's own, says more than its name.
            whole = max(map(len, self._cells.values()))
            return [name for name in named if len(set(self._cells[name])) == whole] + run_names
        times = self._mostly(lambda cell: is_date(cell) or _CLOCK.fullmatch(cell))
        others = [n for n in self._texts(self._free) if n not in times and not trackers.names_setting(n)]
        if named or run_names or has_settings:
            return sorted(named + run_names, key=self._is_constant)
        return sorted(others, key=self._wordiness)[::-1]

    def _is_constant(self, name: str) -> bool:
        return len(self._cells[name]) > 2 and len(set(self._cells[name])) == 1

    def _groups(self, sheet: Sheet) -> list[str]:
        def is_baseline(cells: dict[str, str]) -> bool:
            said = (describes_baseline(cells.get(n, ""), first=True) for n in self._named("description"))
            return answer_of(cells.get(self.status or "", "")) == BASELINE or any(said)

        def each_has_baseline(name: str) -> bool:
            return all(
                map(is_baseline, {r.cells.get(name, ""): r.cells for r in sheet.records[::-1]}.values())
            )

        def parts(name: str) -> bool:
            cells = self._cells[name]
            if key_of(name) not in _TARGETS or not 1 < len(set(cells)) < len(cells):
                return key_of(name) in _GROUPS
            return (key_of(name) in _TASKS and not self.decides) or each_has_baseline(name)

        return list(filter(parts, self._texts(self._free)))

    def _settings(self) -> list[str]:
        """In an export, whatever is neither a result nor bookkeeping. Elsewhere, what is named as one."""

        def is_setting(name: str) -> bool:
            if not self.is_export or trackers.names_setting(name):
                return trackers.names_setting(name)
            if "value" in keys:  # a study's one result
                return not _role_of(key_of(name))
            if not self.holds_numbers(name):
                return self._share(name, is_date) < 0.5 and self._wordiness(name) < 6
            measured = self._share(name, lambda cell: len(cell.partition(".")[2]) > 2) > 0.5
            return not (measured or trackers.names_result(name) or _role_of(key_of(name)))

        keys = set(map(key_of, self._free))
        filled = [name for name in self._free if self._cells[name] and not trackers.is_bookkeeping(name)]
        return list(filter(is_setting, filled))

    def _is_prose(self, name: str) -> bool:
        """`experiment` may number the rows or describe them."""
        return self._wordiness(name) > 2 or (self._texts(self._named("description")) == [name])

    def _texts(self, names: list[str]) -> list[str]:
        return [name for name in names if self._cells[name] and self._share(name, is_number) < 0.5]

    def _wordiness(self, name: str) -> float:
        cells = self._cells[name]
        return sum(len(cell.split()) for cell in cells) / max(len(cells), 1)

    def _statuses(self) -> list[str]:
        """Those that say keep or discard come first: a log may also have a column of passed checks."""
        named = [
            name
            for name in self._named("status")
            if key_of(name) == "status"
            or self._share(name, answer_of) > 0.5
            or (self._texts([name]) and self._wordiness(name) < 2)
        ]
        unnamed = self._mostly(lambda cell: is_status(cell) and answer_of(cell) != RAN)
        unnamed = [name for name in unnamed if _role_of(key_of(name)) is None]
        checks = [name for name in named if key_of(name) == "correctness"]
        decided = self._mostly(lambda cell: is_status(cell) and answer_of(cell) in (KEEP, DISCARD))
        decisive = self._mostly(lambda cell: answer_of(cell) not in (None, RAN))
        named = sorted((name for name in named if name not in checks), key=lambda name: name not in decisive)
        return named or [name for name in unnamed if name in decided] or checks or unnamed

    def _counts(self, name: str) -> bool:
        """Whether the column only numbers the rows, as `design_id` and `eval_index` do."""
        cells = [cell.removesuffix(".0") for cell in self._cells[name] if is_number(cell)]
        if not all(map(str.isdecimal, cells)) or directions.named(name) or key_of(name) in NAMES["metric"]:
            return False
        steps = {int(after) - int(before) for before, after in pairwise(cells)}
        is_run = steps in ({1}, {-1}) and min(map(int, cells)) < 2 and (len(cells) > 2 or name == "column_1")
        return is_run or (bool(cells) and not set(words_of(name)[-1:]).isdisjoint(NAMES["id"]))
