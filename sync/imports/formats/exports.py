"""What the tables of DVC, Ray Tune, CORAL and OpenEvolve mean, where their columns alone would mislead."""

import re

from kb.protocol.errors import Refusal
from kb.text.verdicts import DISCARD, INFRA, SKIP
from sync.imports.log import Record, Sheet, key_of

# What Ray Tune adds to each result. Its `timestamp` and `trial_id` are of use.
_RAYS_OWN = re.compile(
    r"done|date|pid|hostname|node_ip|logdir|loc|iter|total_time_s|time_this_iter_s|time_total_s|warmup_time"
    r"|training_iteration|\w+_since_restore|(?:episodes|timesteps)_total|experiment_(?:id|tag)|\w*checkpoint\w*"
)
_MD5 = re.compile(r"[0-9a-f]{32}(?:\.dir)?")  # DVC has a column of these for each file that a stage reads
_DAY = re.compile(r"\d{4}|\d[./]\d")  # its drawn table gives today's experiments only their hour


def adapt(sheet: Sheet) -> Sheet:
    names = {key_of(name): name for record in sheet.records[:20] for name in record.cells}
    if any(name.endswith("__MIN") for name in names.values()):
        raise Refusal("file: this is a chart's export, with a row for each step: export the table of runs")
    first = sheet.cells(names.get("experiment"))[:1] if "created" in names else []
    if {"experiment", "rev", "typ"} <= names.keys() or first == ["workspace"]:
        _dvc(sheet, names)
    elif {"trial_id", "time_total_s"} <= names.keys() or {"trial_name", "status"} <= names.keys():
        _ray(sheet, names)
    elif "parent_metric" in names:  # OpenEvolve forgets programs, so a later checkpoint lacks some rows
        sheet.records = [record._replace(key=record.cells.get("id", "")) for record in sheet.records]
        sheet.editable = sheet.has_parents = True
    elif {"score", "status"} <= names.keys():
        _coral(sheet, names)
    return sheet


def _dvc(sheet: Sheet, names: dict[str, str]) -> None:
    """Each commit stands above its experiments, both newest first. The workspace repeats one of them."""
    commits: list[list[Record]] = []
    own = ("experiment", "rev", "typ", "created", "parent", "executor")
    for record in sheet.records:
        name, commit, kind, created = (record.cells.get(names.get(key, ""), "") for key in own[:4])
        if drawn := re.fullmatch(r"[^\w\[]+(\w+)(?: \[(.*)\])?", name):  # ├── a1b2c3d [calm-fern]
            commit, name = drawn.groups("")
        cells = {"name": name or commit, "commit": commit, "created": created if _DAY.search(created) else ""}
        cells |= {
            n: cell for n, cell in record.cells.items() if not (key_of(n) in own or _MD5.fullmatch(cell))
        }
        if cells["name"] != "workspace":
            if not commits or not (drawn or kind.startswith("branch")):
                commits.append([])
            commits[-1].insert(1, record._replace(cells=cells))
    sheet.records, sheet.is_export = [record for commit in reversed(commits) for record in commit], True


def _ray(sheet: Sheet, names: dict[str, str]) -> None:
    trials = list(filter(None, sheet.cells(names.get("trial_id"))))
    if len(set(trials)) < len(trials):
        raise Refusal("file: this has a row for each step: export `results.get_dataframe()` instead")
    for record in sheet.records:
        for name in [name for name in record.cells if _RAYS_OWN.fullmatch(key_of(name))]:
            del record.cells[name]
    sheet.is_export = True


def _coral(sheet: Sheet, names: dict[str, str]) -> None:
    """Its `baseline` is a tie, and `improved` only beats the same agent's earlier attempts."""
    statuses = list(map(key_of, sheet.cells(names["status"])))
    if "improved" not in statuses or not ("regressed" in statuses or "agent_id" in names):
        return
    scores = sheet.numbers(names["score"])
    firsts: dict[str, float] = {}
    sign = 0
    for record, status, score in zip(sheet.records, statuses, scores, strict=True):
        if score is not None and status in ("improved", "regressed") and not sign:
            step = score - firsts.setdefault(record.cells.get("agent_id", ""), score)
            sign = ((step > 0) - (step < 0)) * (1 if status == "improved" else -1)
    is_shared = sheet.editable = "agent_id" in names
    earlier: set[float] = set()
    best = None
    for index, (record, status, score) in enumerate(zip(sheet.records, statuses, scores, strict=True)):
        kind = re.search(r'"budget_class": "(\w+)', record.cells.get("metadata", ""))
        meaning = {"grader_error": INFRA, "tune": SKIP}.get(kind[1]) if kind else None
        if score is not None and not meaning:
            is_beaten = is_shared and sign and best is not None and sign * score <= best
            meaning = DISCARD if is_beaten or (status == "baseline" and score in earlier) else None
            earlier.add(score)
            best = sign * score if best is None else max(best, sign * score)
        key = record.cells.get("commit_hash", "") if is_shared else ""
        sheet.records[index] = record._replace(meaning=meaning, key=key)
    if is_shared and sign:
        sheet.direction = "higher" if sign > 0 else "lower"
