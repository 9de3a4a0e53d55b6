"""Turns the folders of MLflow, OpenEvolve and CORAL into JSON lines, on the machine that has them."""

import difflib
import json
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from kb.protocol.errors import Refusal
from kb.protocol.times import parse_time
from kb.text.values import amount

Json = dict[str, Any]

_MLFLOW_STATUSES = {1: "RUNNING", 2: "SCHEDULED", 3: "FINISHED", 4: "FAILED", 5: "KILLED"}
_EXTENSIONS = {"python": "py", "rust": "rs", "javascript": "js", "text": "txt"}


def record_folders_in(folder: Path) -> list[Path]:
    """Those that are a log each: MLflow's experiments, OpenEvolve's last checkpoint, CORAL's attempts."""
    experiments = [*folder.glob("[!.]*/meta.yaml"), *folder.glob("mlruns/[!.]*/meta.yaml")]
    checkpoints = [*folder.glob("checkpoint_*"), *folder.glob("checkpoints/checkpoint_*")]
    last = sorted(checkpoints, key=lambda path: (len(path.name), path.name))[-1:]
    attempts = [folder / place for place in (".coral/public/attempts", "public/attempts", "attempts")]
    found = [folder, *sorted(meta.parent for meta in experiments), *last, *attempts]
    return [path for path in found if _reader_of(path)]


def read_folder(folder: Path) -> tuple[str, bytes]:
    """The name and the content of the log that a folder of `record_folders_in` stands for."""
    reader = _reader_of(folder)
    assert reader is not None
    try:
        name = _meta(folder).get("name") if reader is _mlflow_runs else None
        lines = "".join(f"{json.dumps(entry)}\n" for entry in reader(folder))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise Refusal(f"a file in it is damaged or of another format: {error!r:.300}") from None
    return str(name or folder.resolve().name).replace("/", "-"), lines.encode()


def _reader_of(folder: Path) -> Callable[[Path], Iterator[Json]] | None:
    if any(folder.glob("*/meta.yaml")) and any(folder.glob("*/metrics")):
        return _mlflow_runs
    if any(folder.glob("programs/*.json")):
        return _openevolve_programs
    return _coral_attempts if folder.resolve().name == "attempts" and any(folder.glob("*.json")) else None


def _mlflow_runs(experiment: Path) -> Iterator[Json]:
    for folder in sorted(path.parent for path in experiment.glob("*/meta.yaml")):
        meta, tags = _meta(folder), _files(folder / "tags")
        if meta.get("lifecycle_stage") != "deleted":
            yield {
                "run_id": folder.name,
                "start_time": meta["start_time"],
                "status": _MLFLOW_STATUSES.get(meta["status"], meta["status"]),
                "run_name": meta.get("run_name") or tags.get("mlflow.runName"),
                "commit": tags.get("mlflow.source.git.commit"),
                "tags.mlflow.note.content": tags.get("mlflow.note.content"),
                "metrics": {name: _last_value(text) for name, text in _files(folder / "metrics").items()},
                "params": _files(folder / "params"),
            }


def _last_value(history: str) -> float | None:
    """Each line is a time, a value and a step. MLflow reports the value of the highest step."""
    points = [[*line.split(), "0"] for line in history.splitlines() if " " in line.strip()]
    return max(((int(step), int(at), float(value)) for at, value, step, *_ in points), default=[None])[-1]


def _meta(folder: Path) -> Json:
    path = folder / "meta.yaml"
    try:
        return dict(yaml.safe_load(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError, yaml.YAMLError):
        raise Refusal(f"{folder.name}/meta.yaml is empty or damaged: mend it, or remove its folder") from None


def _files(folder: Path) -> dict[str, str]:
    """A name with a slash, such as `val/loss`, is a file in a folder."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8", "replace") for path in paths}


def _openevolve_programs(checkpoint: Path) -> Iterator[Json]:
    """Each program is measured against its parent, and counts as kept if it is the best so far."""
    programs = {program["id"]: program for program in _objects(checkpoint / "programs")}
    has_score = any("combined_score" in program["metrics"] for program in programs.values())
    yield {
        "type": "config",
        "metricName": "combined_score" if has_score else "fitness",
        "bestDirection": "higher",
    }
    best, seen = -math.inf, set()
    for program in sorted(
        programs.values(), key=lambda p: (p.get("timestamp", 0), p.get("iteration_found", 0))
    ):
        about, parent = program.get("metadata") or {}, programs.get(program.get("parent_id"), {})
        if about.get("migrant") or (program["code"] in seen and not about.get("changes")):
            continue  # a copy that was put on another island
        seen.add(program["code"])
        score = _fitness(program["metrics"], has_score)
        path = f"program.{_EXTENSIONS.get(language := program.get('language', 'python'), language)}"
        before, after = (
            f"{p.get('code', '').rstrip()}\n".splitlines(keepends=True) for p in (parent, program)
        )
        untitled = f"program {program['id']}" if program.get("parent_id") else "initial program"
        status = "rerun" if parent and before == after else "keep" if (score or 0) > best else "discard"
        yield {
            "id": program["id"],
            "timestamp": program.get("timestamp"),
            "description": program.get("changes_description") or about.get("changes") or untitled,
            "status": "crash" if score is None else status,
            "metric": score,
            "parent_metric": _fitness(parent.get("metrics") or about.get("parent_metrics") or {}, has_score),
            "metrics": {
                name: value for name, value in program["metrics"].items() if name != "combined_score"
            },
            "diff": "".join(difflib.unified_diff(before, after, f"a/{path}", f"b/{path}"))
            if parent
            else None,
        }
        best = best if score is None or status == "rerun" else max(best, score)


def _fitness(metrics: Json, has_score: bool) -> float | None:
    """As OpenEvolve ranks: by `combined_score`, or else by the mean. A failed evaluation has an `error`."""
    score = metrics.get("combined_score")
    values: Iterable[Any] = (
        [amount(score) if isinstance(score, str) else score] if has_score else metrics.values()
    )
    numbers = [value for value in values if type(value) in (int, float) and math.isfinite(value)]
    has_failed = metrics.get("timeout") is True or isinstance(metrics.get("error"), str)
    return None if has_failed or not numbers or ("error" in metrics and not any(numbers)) else fmean(numbers)


def _coral_attempts(folder: Path) -> Iterator[Json]:
    yield from sorted(_objects(folder), key=lambda attempt: parse_time(attempt["timestamp"]))


def _objects(folder: Path) -> Iterator[Json]:
    for path in folder.glob("*.json"):
        try:
            yield json.loads(path.read_bytes())
        except ValueError:
            raise Refusal(
                f"{path.name} is not valid JSON: import again once it is written, or remove it"
            ) from None
