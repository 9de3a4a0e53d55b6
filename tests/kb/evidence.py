"""Small logs and attempts for the campaign `api`, and questions about them."""

from pathlib import Path

from kb.tried import past, tried
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import event

MISJUDGED = Path(__file__).parents[1] / "misjudged"


def load(name, content=None):
    # Several of the files share their first rows, hashes and all, and would be taken for copies.
    content = (content or (MISJUDGED / name).read_text().replace("\na0000", f"\n{len(name):05x}")).encode()
    import_log(ImportRequest(name=name, content=content, campaign="api", run=Path(name).stem, actor="test"))


def log(run, *rows):
    """Each row is a value, a status and a description, and may start with its commit."""
    lines = [
        "\t".join(map(str, row if len(row) == 4 else (f"{run[-1]}{n:06x}", *row)))
        for n, row in enumerate(rows)
    ]
    load(f"{run}.tsv", "\n".join(["commit\tloss\tstatus\tdescription", *lines, ""]))


def run_of(name):
    return past(["api"]).folder("api").run_named(name)


def ask(q, run=None, **more):
    return tried(q=q, campaigns=["api"], campaign="api", run=run, **more)


def attempt(run, number, diff, *, title, verdict, value, delta=None):
    metric = {"name": "loss", "value": value, "direction": "lower"}
    return [
        event("attempt_recorded", f"a-{number}", run=run, lane="l", hypothesis=title, diff=diff),
        event("verdict", f"a-{number}", run=run, verdict=verdict, metric=metric, delta=delta),
    ]


def edit(path, old, new):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"
