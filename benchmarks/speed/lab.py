"""What the rows share: the corpus, and a store for each database and size, built on first use."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.baselines import Table, write_files
from benchmarks.speed.corpus import Corpus, Json
from benchmarks.speed.figures import Figure, Wrong, timed
from benchmarks.speed.postgres import Postgres
from benchmarks.speed.programs import Control, Reporter

LEVEL = 1.5  # the most that ten times the items may cost


class Store(NamedTuple):
    database: str
    items: int

    @property
    def tenth(self) -> "Store":
        return Store(self.database, self.items // 10)

    @property
    def name(self) -> str:
        return f"{self.database}_{self.items}"


@dataclass
class Lab:
    corpus: Corpus
    sizes: list[int]
    databases: list[str]
    rounds: int
    rigs: int  # that poll under load
    seconds: int  # of each load
    folder: Path  # the stores, which a later run may use again
    scratch: Path  # rigs, files and backups
    postgres: Postgres | None

    def stores(self, *, tenths: bool = False) -> list[Store]:
        sizes = {*self.sizes, *(size // 10 for size in self.sizes if tenths)}
        return [Store(database, size) for size in sorted(sizes) for database in self.databases]

    def beside_a_tenth(
        self, work: str, unit: str, values: Mapping[Store, float], notes: Mapping[Store, str] | None = None
    ) -> Iterator[Figure]:
        for store in self.stores():
            note = notes[store] if notes else ""
            yield Figure(work, *store, unit, values[store], values[store.tenth], LEVEL, note)

    def settings(self, store: Store) -> dict[str, str]:
        """The store's environment. It is built first, if need be."""
        self.build_record(store.items)
        return self._settings(store)

    def serve(self, store: Store) -> closing[Control]:
        return closing(Control(self.settings(store)))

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
        stores = [Store(database, items) for database in self.databases]
        if self.postgres:
            self.postgres.empty(Store("postgres", items).name)
        with ExitStack() as stack:
            table = stack.enter_context(closing(Table(self.folder / str(items) / "baseline.sqlite3")))
            controls = {
                store: stack.enter_context(closing(Control(self._settings(store)))) for store in stores
            }
            rigs: dict[tuple[Store, str], Reporter] = {}
            seconds, baseline, characters = dict.fromkeys(stores, 0.0), 0.0, 0
            for batch in self.corpus.batches(items):
                texts = batch.items()
                characters += sum(len(item["title"]) + len(item["body"]) for item in texts)
                baseline += timed(table.insert, texts)
                for store, control in controls.items():
                    if (store, batch.rig) not in rigs:
                        rigs[store, batch.rig] = stack.enter_context(closing(Reporter(control, batch.rig)))
                    seconds[store] += timed(rigs[store, batch.rig].report, batch.events)
            record: Json = {"corpus": self.corpus.fingerprint, "baseline": baseline, "characters": characters}
            for store, control in controls.items():
                peak = control.peak_megabytes()
                seconds[store] += timed(_require_searchable, control, items, texts[-1])
                record[store.database] = {"seconds": seconds[store], "peak": peak, "bytes": self._size(store)}
        return record

    def _settings(self, store: Store) -> dict[str, str]:
        server = self.postgres if store.database == "postgres" else None
        return {
            "THERMITE_CONTROL_DIR": str(self.folder / str(store.items) / store.database),
            "THERMITE_EMBEDDING_MODEL": "",  # words alone, as in the baselines
            "DATABASE_URL": server.url(store.name) if server else "",
        }

    def _size(self, store: Store) -> int:
        if self.postgres and store.database == "postgres":
            return self.postgres.size(store.name)
        folder = Path(self._settings(store)["THERMITE_CONTROL_DIR"])
        return sum(file.stat().st_size for file in folder.glob("*.sqlite3*"))


def new_name() -> str:
    """For a rig or a run that a kept store cannot have yet."""
    return uuid.uuid4().hex[:8]


def _require_searchable(control: Control, items: int, last: Json) -> None:
    found = control.owner.get("/v1/kb/search", q=last["title"][:100], limit=1)["items"]
    if control.items() != items or [item["ref"] for item in found] != [last["ref"]]:
        raise Wrong(f"control holds {control.items():,} of {items:,} items, or cannot find the last one")
