"""Turns a run of research.yaml into the events that a rig would have recorded."""

from collections import Counter
from datetime import datetime, timedelta
from difflib import unified_diff
from typing import Any
from urllib.parse import urlsplit

from kb.protocol.canonical import sha256
from kb.protocol.outcomes import outcome_of
from kb.protocol.times import stamp

Story = dict[str, Any]


class RunEvents:
    def __init__(self, assignment: dict[str, Any], *, start: datetime) -> None:
        self.run = assignment["run"]
        self.now = start
        self.events: list[dict[str, Any]] = []
        self.numbers: Counter[str] = Counter()
        self.best: float | None = None
        self.file: Story = {}  # the code, as the tries that were kept have left it
        self.retractions: dict[str, str] = {}  # why the owner takes an attempt back, by its id
        contract = {name: assignment["contract"][name] for name in ("campaign", "mode", "version")}
        briefing = len(assignment.get("briefing", []))
        self.record(
            "run_created", "owner:ui", **contract, direction=assignment["direction"], briefing=briefing
        )
        self.record("run_status", "harness", status="running", reason="started")

    def tell(self, run: Story, *, metric: Story | None, file: Story | None = None) -> None:
        self.file = file or {}
        for tried in run.get("tries", []):
            self._try(tried, metric or {})
        for reading in run.get("readings", []):
            self._read(reading)
        for finding in run.get("findings", []):
            self.record("finding_added", "research", finding=self.next_id("f"), **finding)
        for kind, text in run.get("notes", []):
            self._note("planner", kind, text, {"type": "run", "id": self.run})
        for title, why_not in run.get("dropped", []):
            self.record("experiment_dropped", "planner", id=self._experiment(title), why=why_not)
        for title in run.get("queued", []):
            self._experiment(title)
        for path, text in run.get("documents", {}).items():
            self.record("research_doc", "lane-1", lane="lane-1", path=path, change="added", text=text)
        if "report" in run:
            self.record("research_final", "research", report=run["report"])
        if "closed" in run:
            self.record("run_status", "harness", status="closed", reason=run["closed"])

    def record(self, kind: str, actor: str, subject: str = "", /, **body: Any) -> None:
        self.now += timedelta(seconds=137)
        event = {"at": stamp(self.now), "actor": actor, "kind": kind, "subject": subject or self.run}
        self.events.append({**event, "body": {"run": self.run, **body}})

    def next_id(self, prefix: str) -> str:
        self.numbers[prefix] += 1
        return f"{prefix}-{self.numbers[prefix]}"

    def _experiment(self, title: str, **more: str) -> str:
        experiment = self.next_id("x")
        self.record("experiment_added", "planner", id=experiment, title=title, by="planner", **more)
        return experiment

    def _try(self, tried: Story, metric: Story) -> None:
        title = tried["title"]
        experiment = self._experiment(
            title, **{name: tried[name] for name in ("why", "family") if name in tried}
        )
        trial, attempt, count = self.next_id("t"), self.next_id("a"), self.numbers["t"]
        lane = f"lane-{2 - count % 2}"
        self.record("trial_started", "harness", trial=trial, lane=lane, epoch=(count + 1) // 2, focus=title)
        self.record("attempt_recorded", lane, attempt, lane=lane, hypothesis=title, **self._edit(tried))
        if "retracted" in tried:
            self.retractions[attempt] = tried["retracted"]
        effort = {"turns": 6 + len(title) % 11, "tokens_in": 1370 * len(title), "tokens_out": 83 * len(title)}
        self.record(
            "trial_finished",
            "harness",
            trial=trial,
            lane=lane,
            stopped="submitted",
            attempt=attempt,
            **effort,
        )
        self.record("experiment_finished", "harness", id=experiment, attempt=attempt, result="submitted")
        self._judge(attempt, tried, metric)
        if "note" in tried:
            kind, text = tried["note"]
            self._note(lane, kind, text, {"type": "attempt", "id": attempt})

    def _edit(self, tried: Story) -> Story:
        """Its diff, and its commit, by which a later run is known to start from this one's code."""
        if not self.file:
            return {}
        path, before = self.file["path"], self.file["text"]
        after = before.replace(*tried["edit"]) if "edit" in tried else before
        if outcome_of(tried) == "won" and "retracted" not in tried:
            self.file["text"] = after
        lines = unified_diff(before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}")
        return {"commit": sha256(after)[:7]} | ({"diff": "".join(lines)} if after != before else {})

    def _judge(self, attempt: str, tried: Story, metric: Story) -> None:
        verdict: dict[str, Any] = {"verdict": tried["verdict"]}
        if "value" in tried:
            verdict["metric"] = {**metric, "value": tried["value"]}
            if self.best:
                rise = (tried["value"] - self.best) / self.best
                verdict["delta"] = round(-rise if metric["direction"] == "lower" else rise, 4)
        self.record("verdict", "judge", attempt, **verdict)
        if outcome_of(verdict) in ("won", None):
            self.best = tried["value"]
        if outcome_of(verdict) == "won":
            self.numbers["champion"] += 1
            self.record("champion_promoted", "harness", attempt=attempt, seq=self.numbers["champion"])

    def _read(self, reading: Story) -> None:
        source, claim, url = self.next_id("s"), self.next_id("c"), reading["url"]
        page = {
            "url": url,
            "domain": urlsplit(url).hostname,
            "title": reading["title"],
            "text": reading["text"],
        }
        self.record("source_fetched", "lane-1", source=source, **page)
        verified = reading["quote"] in reading["text"]
        said = {"text": reading["claim"], "quote": reading["quote"], "source": source}
        self.record("claim_added", "lane-1", claim=claim, verified=verified, **said)
        if "note" in reading:
            self.numbers["research note"] += 1
            noted = {
                "note": self.numbers["research note"],
                "text": reading["note"],
                "sources": [source],
                "url": url,
            }
            self.record("research_note", "lane-1", by="lane-1", **noted)
        if "hypothesis" in reading:
            guess = {"hypothesis": self.next_id("h"), "text": reading["hypothesis"]}
            self.record(
                "hypothesis_added", "lane-2", lane="lane-2", supporting=[claim] if verified else [], **guess
            )

    def _note(self, by: str, kind: str, text: str, about: dict[str, str]) -> None:
        self.numbers["note"] += 1
        self.record("journal_note", by, id=self.numbers["note"], by=by, kind=kind, text=text, about=about)
