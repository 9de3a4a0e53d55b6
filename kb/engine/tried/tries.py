"""A try: an experiment and its attempt as one, with how it ended and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kb.engine.tried.closeness import Closeness
from kb.protocol.text import cut, one_line

MAX_REASON = 500

Wire = Mapping[str, Any]  # an item as the feed sends it


class Link(NamedTuple):
    """Names the items of one run that have this `link`."""

    rig: str
    ledger: str
    run: str
    link: str


def link_of(item: Wire) -> Link:
    """The same for an experiment and its attempt. A note has that of what it is about."""
    return Link(item["rig"], item["ledger"], item["run"], item["link"] or item["ref"])


def description(item: Wire) -> str:
    """What the writer of an experiment or an attempt said, without the line that closes it."""
    title, body = item["title"], item["body"]
    if item["result"] or item["verdict"]:
        body = body.rpartition("\n")[0]
    return body if body.startswith(title.removesuffix("…")) else f"{title}\n{body}"


@dataclass(frozen=True)
class Try:
    item: Wire  # the experiment, or the attempt when no experiment is known
    closeness: Closeness = field(default_factory=Closeness)

    @property
    def run(self) -> tuple[str, str, str]:
        return self.item["rig"], self.item["ledger"], self.item["run"]

    @property
    def queued(self) -> bool:
        return self.item["kind"] == "experiment" and self.item["result"] is None

    @property
    def links(self) -> set[Link]:
        """Where its other half is, and the field notes about either."""
        return {link_of(self.item), Link(*self.run, self.item["ref"])}

    def with_experiment(self, linked: Iterable[Wire]) -> "Try":
        experiments = (item for item in linked if item["kind"] == "experiment")
        own = (item for item in experiments if link_of(item) == link_of(self.item))
        return Try(next(own, self.item), self.closeness) if self.item["kind"] == "attempt" else self

    def as_json(self, linked: Iterable[Wire]) -> dict[str, Any]:
        verdict = self.item["verdict"] or {}
        self_reported = bool(verdict.get("self_reported"))
        reason = self._reason(linked)
        return {
            **self.item,
            "attempt": self.item["link"],
            "delta": verdict.get("delta"),
            "metric": verdict.get("metric"),
            "self_reported": self_reported,
            "reported_by": ("agent" if self_reported else "judge") if verdict else None,
            "reason": reason and cut(one_line(reason), MAX_REASON),
            "closeness": round(self.closeness.score, 2),
        }

    def _reason(self, linked: Iterable[Wire]) -> str | None:
        if self.item["outcome"] == "dropped":
            return self.item["result"].removeprefix("dropped: ")
        if stated := (self.item["verdict"] or {}).get("reason"):
            return stated
        links = self.links
        notes = [item for item in linked if item["kind"] == "note" and link_of(item) in links]
        # A question explains nothing. Of the rest, the newest knew the most.
        answers = [note for note in notes if note["sub"] != "question"]
        newest = max(answers, key=lambda note: (note["at"], note["seq"]), default=None)
        return newest["body"].rpartition("\n")[0] if newest else None
