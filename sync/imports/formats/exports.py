"""What the tables of DVC, Ray Tune, CORAL and OpenEvolve mean, where their columns alone would mislead."""

import re

from kb.protocol.errors import Refusal
from kb.text.verdicts import DISCARD, INFRA, SKIP
from sync.imports.dates import read_dates
from sync.imports.log import Record, Sheet, key_of
from sync.imports.numbers import read_column

# What Ray Tune adds to each result. Its `timestamp` and `trial_id` are of use.
_RAYS_OWN = re.compile(
    r"done|date|pid|hostname|node_ip|logdir|loc|iter|total_time_s|time_this_iter_s|time_total_s|warmup_time"
    r"|training_iteration|\w+_since_restore|(?:episodes|timesteps)_total|experiment_(?:id|tag)|\w*checkpoint\w*"
)


def adapt(sheet: Sheet) -> Sheet:
    names = {key_of(name): name for record in sheet.records[:20] for name in record.cells}
    if any(name.endswith("__MIN") for name in names.values()):
        raise Refusal("file: this is a chart's export, with a row for each step: export the table of runs")
    if {"experiment", "rev", "typ"} <= names.keys() or _starts_with_workspace(sheet, names):
        _dvc(sheet, names)
    elif {"trial_id", "time_total_s"} <= names.keys() or {"trial_name", "status"} <= names.keys():
        _ray(sheet, names)
    elif "parent_metric" in names:  # OpenEvolve forgets programs, so a later checkpoint lacks some rows
        sheet.records = [record._replace(key=record.cells.get("id", "")) for record in sheet.records]
        sheet.editable = sheet.has_parents = True
    elif {"score", "status"} <= names.keys():
        _coral(sheet, names)
    return sheet


def _starts_with_workspace(sheet: Sheet, names: dict[str, str]) -> bool:
    return "created" in names and sheet.records[0].cells.get(names.get("experiment", "")) == "workspace"


def _dvc(sheet: Sheet, names: dict[str, str]) -> None:
    """Each commit stands above its experiments, both newest first. The workspace repeats one of them."""
    commits: list[list[Record]] = []
    for record in sheet.records:
        cells = {
            key: record.cells.get(names.get(key, ""), "") for key in ("experiment", "rev", "typ", "created")
        }
        drawn = re.fullmatch(r"[^\w\[]+(\w+)(?: \[(.*)\])?", cells["experiment"])  # ├── a1b2c3d [calm-fern]
        name, commit = (drawn[2] or drawn[1], drawn[1]) if drawn else (cells["experiment"], cells["rev"])
        own = {
            "name": name or commit,
            "commit": commit,
            "created": cells["created"] if read_dates([cells["created"]]).values[0] else "",
        }
        for column, cell in record.cells.items():
            is_dependency = re.fullmatch(r"[0-9a-f]{32}(?:\.dir)?", cell)
            if not (key_of(column) in (*cells, "parent", "executor") or is_dependency):
                own[column] = cell
        if own["name"] != "workspace":
            if not commits or not (drawn or cells["typ"].startswith("branch")):
                commits.append([])
            commits[-1].insert(1, record._replace(cells=own))
    sheet.records, sheet.is_export = [record for commit in reversed(commits) for record in commit], True


def _ray(sheet: Sheet, names: dict[str, str]) -> None:
    trials = [trial for record in sheet.records if (trial := record.cells.get(names.get("trial_id", "")))]
    if len(set(trials)) < len(trials):
        raise Refusal(
            "file: this has a row for each step of a trial: export `results.get_dataframe()` instead"
        )
    for record in sheet.records:
        for name in [name for name in record.cells if _RAYS_OWN.fullmatch(key_of(name))]:
            del record.cells[name]
    sheet.is_export = True


def _coral(sheet: Sheet, names: dict[str, str]) -> None:
    """Its `baseline` is a tie, and `improved` only beats the same agent's earlier attempts."""
    statuses = [key_of(record.cells.get(names["status"], "")) for record in sheet.records]
    if "improved" not in statuses or not ("regressed" in statuses or "agent_id" in names):
        return
    scores = read_column([r.cells.get(names["score"], "") for r in sheet.records], decimal_comma=False).values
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
