"""A seeded corpus of research, cut from a folder of real text. A small corpus is the start of a large one."""

import json
import random
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from kb.protocol.errors import Refusal
from kb.protocol.events import parse_event
from kb.protocol.items import Filing, read
from kb.protocol.screening import screened
from kb.protocol.times import stamp

Json = dict[str, Any]

CAMPAIGNS = [f"campaign-{number:02}" for number in range(20)]
BATCH = 500  # items in a report, whose events then fit the 1,000 of a rig's page
BATCHES_IN_A_RUN = 2

SHORT, MEDIUM, LONG = (60, 400), (2_000, 5_000), (18_000, 19_900)
_SHARES = {SHORT: 90, MEDIUM: 8, LONG: 2}
_KINDS = {
    SHORT: ["note", "note", "trial", "experiment", "attempt", "claim", "hypothesis"],
    MEDIUM: ["note", "doc", "source", "finding"],
    LONG: ["doc", "source"],
}
_VERDICTS = ["win_confirmed", "neutral", "neutral", "regress", "regress", "crash_candidate"]
_PARTS = [
    *("attention", "batch", "cache", "decoder", "embed", "encoder", "gate", "head", "layer", "loss"),
    *("matrix", "memory", "muon", "norm", "pool", "queue", "router", "scalar", "token", "warmup"),
]
_KNOBS = [
    *("alpha", "beta", "bits", "clip", "count", "decay", "depth", "dropout", "factor", "gain"),
    *("heads", "interval", "length", "limit", "lr", "rank", "ratio", "scale", "size", "width"),
]
_SUFFIXES = (".txt", ".md", ".rst", ".jsonl")
_START = datetime(2025, 1, 1, tzinfo=UTC)


class Batch(NamedTuple):
    campaign: str
    run: str
    events: list[Json]  # without their ids

    @property
    def rig(self) -> str:
        return self.campaign.replace("campaign", "rig")

    def items(self) -> list[Json]:
        """What control makes of the events, for the baselines."""
        events = (parse_event({**event, "id": number}) for number, event in enumerate(self.events, 1))
        items = read(filter(None, events), filings={self.run: Filing(self.campaign, 0)})
        return [{**item.as_record(self.rig), "outcome": item.outcome} for item in items]


class Corpus:
    def __init__(self, folder: Path, *, seed: int) -> None:
        files = sorted(
            path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file()
        )
        lines = (" ".join(line.split()) for path in files for line in _lines(path))
        # Screened here, or control's items would differ from the baselines'.
        text, _ = screened("\n".join(filter(None, lines)).replace("\0", ""))
        self.text = text.encode(errors="replace")
        if len(self.text) < 2 * LONG[1]:
            raise Refusal(
                f"--text: {folder} must hold {2 * LONG[1]:,} bytes or more in {', '.join(_SUFFIXES)} files"
            )
        self.seed = seed
        self.fingerprint = f"{zlib.crc32(self.text):08x}-{seed}"

    def batches(self, items: int) -> Iterator[Batch]:
        """Exactly `items` items. The campaigns take turns."""
        for number, start in enumerate(range(0, items, BATCH)):
            turn, campaign = divmod(number, len(CAMPAIGNS))
            run = f"run-{campaign}-{turn // BATCHES_IN_A_RUN + 1}"
            writer = Writer(self, run, first=start)
            opening = [] if turn % BATCHES_IN_A_RUN else [writer.run_created(CAMPAIGNS[campaign])]
            events = writer.items(min(BATCH, items - start) - len(opening))
            yield Batch(CAMPAIGNS[campaign], run, opening + events)

    def passage(self, chance: random.Random, length: tuple[int, int]) -> str:
        start = chance.randrange(len(self.text) - length[1])
        text = self.text[start : start + chance.randint(*length)].decode(errors="ignore")
        return text.partition(" ")[2].rpartition(" ")[0] or text  # whole words, where there are any


def _lines(path: Path) -> Iterator[str]:
    """Of JSON lines, the texts among each object's values. A line that is no object counts as text."""
    for line in path.read_text(encoding="utf-8-sig", errors="replace").split("\n"):
        try:
            record = json.loads(line) if path.suffix.lower() == ".jsonl" else None
        except ValueError:
            record = None
        if isinstance(record, dict):
            yield from (value for value in record.values() if isinstance(value, str))
        else:
            yield line


class Writer:
    """Makes the events of one run's items, which are numbered from `first`."""

    def __init__(self, corpus: Corpus, run: str, *, first: int = 0) -> None:
        self._corpus = corpus
        self._run = run
        self._number = first
        self._chance = random.Random(f"{corpus.seed} {run} {first}")

    def run_created(self, campaign: str) -> Json:
        return self._event("run_created", campaign=campaign, mode="hill_climb")

    def items(self, count: int) -> list[Json]:
        events = []
        for length in self._chance.choices(list(_SHARES), list(_SHARES.values()), k=count):
            self._number += 1
            events += self._item(
                self._chance.choice(_KINDS[length]), self._corpus.passage(self._chance, length)
            )
        return events

    def tries(self, count: int) -> list[Json]:
        """Attempts that each change one of 400 settings, with their verdicts."""
        events, chance = [], self._chance
        for _ in range(count):
            self._number += 1
            before, after = chance.sample(range(1, 100), 2)
            change = f"set {chance.choice(_PARTS)}_{chance.choice(_KNOBS)} from {before} to {after}"
            events += self._item("attempt", f"{change}: {self._corpus.passage(chance, (40, 80))}")
        return events

    def document(self, path: str) -> Json:
        """New text for the document at `path`."""
        text = self._corpus.passage(self._chance, MEDIUM)
        return self._event("research_doc", lane="lane-1", path=path, change="changed", text=text)

    def _item(self, kind: str, text: str) -> list[Json]:
        event, chance, number = self._event, self._chance, self._number
        ref, lane, title = f"{kind[0]}-{number}", f"lane-{number % 4 + 1}", text[:60].partition("\n")[0]
        # However often the text is reused, new words keep coming, as in real research.
        commit = f"{chance.getrandbits(48):012x}"
        match kind:
            case "note":
                return [event("journal_note", id=number, by=lane, kind="lesson", text=text)]
            case "trial":
                return [
                    event("trial_started", trial=ref, lane=lane, focus=text),
                    event(
                        "trial_finished", trial=ref, lane=lane, stopped="done", turns=chance.randint(1, 90)
                    ),
                ]
            case "experiment":
                return [
                    event("experiment_added", id=ref, title=title, by="planner", details=text),
                    event("experiment_finished", id=ref, result=f"commit {commit}"),
                ]
            case "attempt":
                verdict, delta = chance.choice(_VERDICTS), round(chance.gauss(0, 0.02), 5)
                return [
                    event("attempt_recorded", ref, run=self._run, lane=lane, hypothesis=text, claim=commit),
                    event("verdict", ref, run=self._run, verdict=verdict, delta=delta),
                ]
            case "claim":
                return [event("claim_added", claim=ref, text=text, verified=chance.random() < 0.7)]
            case "hypothesis":
                return [event("hypothesis_added", hypothesis=ref, lane=lane, text=text, supporting=[])]
            case "finding":
                return [event("finding_added", finding=ref, statement=title, claims=2, summary=text)]
            case "doc":
                return [event("research_doc", lane=lane, path=f"{ref}.md", change="added", text=text)]
            case _:
                url = f"https://example.org/{commit}"
                return [event("source_fetched", source=ref, url=url, title=title, text=text)]

    def _event(self, kind: str, subject: str | None = None, /, **body: Any) -> Json:
        at = stamp(_START + timedelta(seconds=self._number))
        return {"at": at, "actor": "harness", "kind": kind, "subject": subject or self._run, "body": body}
