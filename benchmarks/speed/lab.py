"""What the rows share: the corpus, and a store for each database and size, built on first use."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.baselines import Table, write_files
from benchmarks.speed.corpus import Corpus, Json
from benchmarks.speed.figures import TENTH, Figure, Wrong, in_parallel, timed
from benchmarks.speed.postgres import Postgres
from benchmarks.speed.programs import Control, reporters

LEVEL = 1.5  # the most that ten times the items may cost


class Setup(NamedTuple):
    """A kind of database, filled with so many items."""

    database: str
    items: int

    @property
    def tenth(self) -> "Setup":
        return Setup(self.database, self.items // 10)

    @property
    def name(self) -> str:
        return f"{self.database}_{self.items}"


@dataclass
class Lab:
    corpus: Corpus
    sizes: list[int]
    databases: list[str]
    rounds: int
    rigs: int  # that wait under load
    tries: int  # behind the larger brief
    seconds: int  # of each load
    folder: Path  # the stores, which a later run may use again
    scratch: Path  # rigs, files and backups
    postgres: Postgres | None

    def setups(self, *, tenths: bool = False) -> list[Setup]:
        sizes = {*self.sizes, *(size // 10 for size in self.sizes if tenths)}
        return [Setup(database, size) for size in sorted(sizes) for database in self.databases]

    def beside_a_tenth(
        self, work: str, unit: str, values: Mapping[Setup, float], notes: Mapping[Setup, str] | None = None
    ) -> Iterator[Figure]:
        for setup in self.setups():
            note = notes[setup] if notes else ""
            yield Figure(work, *setup, unit, values[setup], values[setup.tenth], LEVEL, note, table=TENTH)

    def settings(self, setup: Setup) -> dict[str, str]:
        """The store's environment. It is built first, if need be."""
        self.build_record(setup.items)
        return self._settings(setup)

    def serve(self, setup: Setup) -> closing[Control]:
        return closing(Control(self.settings(setup)))

    @contextmanager
    def serve_all(self, setups: Sequence[Setup]) -> Iterator[list[Control]]:
        """A web process for each of `setups`, started side by side."""
        settings = [self.settings(setup) for setup in setups]
        with ExitStack() as stack:
            yield in_parallel(lambda one: stack.enter_context(closing(Control(one))), settings)

    def serve_fleet(self, setup: Setup) -> AbstractContextManager[list[Control]]:
        """The web processes of a fleet's control: one on SQLite, and two on Postgres."""
        return self.serve_all([setup] * (2 if setup.database == "postgres" else 1))

    def serve_empty(self, **settings: str) -> closing[Control]:
        settings["THERMITE_CONTROL_DIR"] = str(self.scratch / f"control-{new_name()}")
        return closing(Control({"THERMITE_EMBEDDING_MODEL": "", **settings}))

    def smallest(self) -> list[Setup]:
        """For the rows whose subject is not the number of items."""
        return [Setup(database, self.sizes[0]) for database in self.databases]

    def table(self, items: int) -> closing[Table]:
        self.build_record(items)
        return closing(Table(self.folder / str(items) / "baseline.sqlite3"))

    def write_files(self, items: int) -> tuple[Path, float]:
        """A new folder with the items as plain files, and the seconds that writing them took."""
        folder = self.scratch / f"files-{items}-{new_name()}"
        with self.table(items) as table:
            return folder, write_files(table, folder)

    def files(self, items: int) -> Path:
        return next(self.scratch.glob(f"files-{items}-*"), None) or self.write_files(items)[0]

    def build_record(self, items: int) -> Json:
        """What building the stores of this size measured. It is written last, so it marks them as whole."""
        path = self.folder / str(items) / "built.json"
        record = json.loads(path.read_text()) if path.exists() else {}
        if record.get("corpus") != self.corpus.fingerprint or not record.keys() >= set(self.databases):
            shutil.rmtree(path.parent, ignore_errors=True)
            path.parent.mkdir()
            record = self._build(items)
            path.write_text(json.dumps(record))
        return record

    def _build(self, items: int) -> Json:
        """Each batch goes to the baseline and then to each control, so that all meet the same machine."""
        setups = [Setup(database, items) for database in self.databases]
        if self.postgres:
            self.postgres.empty(Setup("postgres", items).name)
        with ExitStack() as stack:
            table = stack.enter_context(closing(Table(self.folder / str(items) / "baseline.sqlite3")))
            controls = {
                setup: stack.enter_context(closing(Control(self._settings(setup)))) for setup in setups
            }
            rig_of = reporters(stack)
            seconds, baseline, characters = dict.fromkeys(setups, 0.0), 0.0, 0
            for batch in self.corpus.batches(items):
                texts = batch.items()
                characters += sum(len(item["title"]) + len(item["body"]) for item in texts)
                baseline += timed(table.insert, texts)
                for setup, control in controls.items():
                    seconds[setup] += timed(rig_of(control, batch.rig).report, batch.events)
            record: Json = {"corpus": self.corpus.fingerprint, "baseline": baseline, "characters": characters}
            for setup, control in controls.items():
                peak = control.peak_megabytes()
                seconds[setup] += timed(_require_searchable, control, items, texts[-1])
                record[setup.database] = {"seconds": seconds[setup], "peak": peak, "bytes": self._size(setup)}
        return record

    def _settings(self, setup: Setup) -> dict[str, str]:
        server = self.postgres if setup.database == "postgres" else None
        return {
            "THERMITE_CONTROL_DIR": str(self.folder / str(setup.items) / setup.database),
            "THERMITE_EMBEDDING_MODEL": "",  # words alone, as in the baselines
            "DATABASE_URL": server.url(setup.name) if server else "",
        }

    def _size(self, setup: Setup) -> int:
        if self.postgres and setup.database == "postgres":
            return self.postgres.size(setup.name)
        folder = Path(self._settings(setup)["THERMITE_CONTROL_DIR"])
        return sum(file.stat().st_size for file in folder.glob("*.sqlite3*"))


def new_name() -> str:
    """For a rig or a run that a kept store cannot have yet."""
    return uuid.uuid4().hex[:8]


def _require_searchable(control: Control, items: int, last: Json) -> None:
    found = control.owner.get("/v1/kb/search", q=last["title"][:100], limit=1)["items"]
    if control.items() != items or [item["ref"] for item in found] != [last["ref"]]:
        raise Wrong(f"control holds {control.items():,} of {items:,} items, or cannot find the last one")
