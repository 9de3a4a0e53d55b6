"""Real logs in a store that is made for a benchmark and then removed. DATABASE_URL selects Postgres."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
from django.db import connection

from kb.engine.tried import MAX_LIMIT, Answer, Found
from kb.protocol.tries import Try

Row = tuple[str, int]  # a log's file name and an experiment's number in it


@contextmanager
def empty_store(*, meaning: bool) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(DJANGO_SETTINGS_MODULE="thermite.settings", THERMITE_CONTROL_DIR=home)
        if not meaning:
            os.environ["THERMITE_EMBEDDING_MODEL"] = ""
        django.setup()
        if connection.vendor == "sqlite":
            connection.settings_dict["TEST"]["NAME"] = f"{home}/benchmark.sqlite3"
        own_name = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
        try:
            yield
        finally:
            connection.creation.destroy_test_db(own_name, verbosity=0)


def embed() -> None:
    """The items, and then the wordings of the ideas, which a first question starts on."""
    from kb.search import embed_pending, meaning_status
    from kb.tried import past, tried

    while (status := meaning_status()).state != "ready":
        if status.reason:
            raise SystemExit(status.reason)
        embed_pending(seconds=10)
    tried(q="warm up", campaigns=None)
    if embedder := past(None).catalog.embedder:
        embedder.join()


def lines_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def rows(labels: list[dict[str, Any]]) -> set[Row]:
    return {(label["file"], label["row"]) for label in labels}


class Logs:
    """The logs of a folder, each imported into a campaign of its own. `metrics` are by file name."""

    def __init__(self, folder: Path, *, prefix: str = "log", metrics: dict[str, str] | None = None) -> None:
        from sync.imports.action import import_log
        from sync.imports.request import ImportRequest

        paths = sorted(path for path in folder.iterdir() if path.suffix in (".tsv", ".jsonl"))
        self.campaigns = {path.name: f"{prefix}-{number}" for number, path in enumerate(paths)}
        self.files = {campaign: name for name, campaign in self.campaigns.items()}
        for path in paths:
            import_log(
                ImportRequest.from_form(
                    name=path.name,
                    content=path.read_bytes(),
                    campaign=self.campaigns[path.name],
                    metric=(metrics or {}).get(path.name),
                    actor="owner",
                )
            )

    def ask(
        self, idea: str, *, also: Sequence[str] = (), among: Collection[str] = (), limit: int = MAX_LIMIT
    ) -> Answer:
        from kb.tried import tried

        return tried(
            q=idea,
            also=also,
            campaigns=[self.campaigns[file] for file in among or self.campaigns],
            limit=limit,
        )

    def tries(self, file: str) -> dict[Row, Try]:
        from kb.tried import past

        campaign = self.campaigns[file]
        stored = past([campaign]).catalog.by_id.values()
        return {self.row(campaign, one.ref): one for one in stored if one.campaign == campaign}

    def rows(self, tries: list[Found]) -> list[Row]:
        return [self.row(one["campaign"], one["ref"]) for one in tries]

    def row(self, campaign: str, ref: str) -> Row:
        return self.files[campaign], int(ref[2:])
