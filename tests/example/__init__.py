"""One run's events, the items that they must give, and a report that JavaScript signed."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent


def _lines(name):
    return [json.loads(line) for line in (FOLDER / name).read_text(encoding="utf-8").split("\n") if line]


def events():
    return _lines("events.jsonl")


def items():
    return _lines("items.jsonl")


def signed_report():
    return (FOLDER / "signed-report.json").read_bytes()
