"""Changes an agent's JSON settings, and keeps the user's own. A file of another shape raises ValueError."""

import json
import shutil
from pathlib import Path
from typing import Any

Settings = dict[str, Any]


def add(settings: Settings, entries: Settings) -> None:
    """`entries` has the shape of the settings, and ends in lists."""
    for key, wanted in entries.items():
        present = section(settings, key, type(wanted))
        if isinstance(wanted, dict):
            add(present, wanted)
        else:
            present.extend(entry for entry in wanted if entry not in present)


def remove(settings: Settings, entries: Settings) -> None:
    """Undoes `add`, with the lists and objects that are then empty."""
    for key, unwanted in entries.items():
        present = section(settings, key, type(unwanted))
        if isinstance(unwanted, dict):
            remove(present, unwanted)
        else:
            present[:] = [entry for entry in present if entry not in unwanted]
        if not present:
            del settings[key]


def section(settings: Settings, key: str, kind: type) -> Any:
    if settings.get(key) is None:
        settings[key] = kind()
    if not isinstance(settings[key], kind):
        raise ValueError(f"{key} is not {'a list' if kind is list else 'an object'}")
    return settings[key]


def load(file: Path) -> Settings:
    if not file.exists():
        return {}
    if not file.is_file():
        raise ValueError("it is not a regular file")
    data = file.read_bytes()
    settings = json.loads(data) if data.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def save(file: Path, settings: Settings) -> None:
    """Replaces the file in one step. It may hold secrets or be a link, so its mode and the link stay."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.thermite-new")
    draft.touch()
    if file.exists():
        shutil.copymode(file, draft)
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(file)
