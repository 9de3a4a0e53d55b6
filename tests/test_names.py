"""A class's name means one thing throughout the product."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
APPS = ("thermite", "sync", "briefings", "grants", "kb")
# One thing in several layers, such as a table's row, its form on the wire and what an agent may send of it.
IN_SEVERAL_LAYERS = {
    *("About", "Event", "Idea", "Item", "Ledger", "Metric", "Note", "ResearchNote", "Run"),
    *("SettingChange", "Verdict"),
}


def test_no_class_name_has_two_meanings():
    files = [file for app in APPS for file in (ROOT / app).rglob("*.py")]
    # Django chooses the names of migrations and of management commands.
    own = [file for file in files if file.parent.name not in ("migrations", "commands")]
    bodies = (ast.parse(file.read_bytes()).body for file in own)
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))

    assert {name for name, count in names.items() if count > 1} == IN_SEVERAL_LAYERS
