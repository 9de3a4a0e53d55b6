"""A try: an experiment and its attempt as one, with how it ended and why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import Any, NamedTuple

from kb.protocol.items.wire import SettingChange
from kb.protocol.text import cut, one_line

MAX_REASON = 500

Wire = Mapping[str, Any]  # an item as the feed sends it


FAILURES = ("regress", "neutral", "broken")


class Closeness(NamedTuple):
    score: float = 0  # from 0 to 1: how likely it is the same idea
    opposite: bool = False
    rank: float = 0  # orders the close ones


class Link(NamedTuple):
    """Names the items of one run that have this `link`."""

    rig: str
    ledger: str
    run: str
    link: str


def link_of(item: Wire) -> Link:
    """The same for an experiment and its attempt. A note has that of what it is about."""
    return Link(item["rig"], item.get("ledger") or "", item["run"], item.get("link") or item["ref"])


def is_not_run(item: Wire) -> bool:
    """An experiment that waits in its queue, or that a lane took up and left without an attempt."""
    left = item.get("outcome") == "unclear" and not item.get("link")
    return item["kind"] == "experiment" and (item.get("result") is None or left)


def description(item: Wire) -> str:
    """What the writer of an experiment or an attempt said, without the line that closes it."""
    title, body = item["title"], item["body"]
    if item["result"] or item["verdict"]:
        body = body.rpartition("\n")[0]
    return body if body.startswith(title.removesuffix("…")) else f"{title}\n{body}"


@dataclass(frozen=True, slots=True)
class Entry:
    """What a catalog holds of a try: enough to count it and to name it without reading its item."""

    key: int  # by which its item is loaded
    id: int
    seq: int
    campaign: str
    rig: str
    ledger: str
    run: str
    ref: str
    attempt: str | None
    title: str
    at: str
    updated_at: str
    outcome: str | None  # None for a baseline
    queued: bool
    delta: float | None
    metric: Mapping[str, Any] | None
    segment: int | None
    base: float | None
    self_reported: bool
    changes: list[SettingChange]
    doubted: list[int]
    digest: str | None
    rewrote: bool  # its diff changed more than these settings
    host: str | None
    wording: int  # its number in the catalog

    @classmethod
    def of(cls, key: int, item: Wire, wording: int) -> "Entry":
        verdict, idea = item.get("verdict") or {}, item.get("idea") or {}
        return cls(
            key,
            item["id"],
            item["seq"],
            intern(item["campaign"]),
            intern(item["rig"]),
            intern(item.get("ledger") or ""),
            intern(item["run"]),
            item["ref"],
            item.get("link"),
            item["title"],
            item["at"],
            item["updated_at"],
            item.get("outcome"),
            is_not_run(item),
            verdict.get("delta"),
            verdict.get("metric"),
            verdict.get("segment"),
            item.get("base"),
            bool(verdict.get("self_reported")),
            item.get("changes") or [],
            item.get("doubted") or [],
            idea.get("digest"),
            bool(idea.get("rewrote")),
            idea.get("host"),
            wording,
        )

    @property
    def origin(self) -> tuple[str, str, str]:
        return self.rig, self.ledger, self.run

    @property
    def order(self) -> tuple[str, int]:
        """Sorts tries from the oldest."""
        return self.at, self.id


@dataclass(frozen=True)
class Try:
    """A try with its whole item."""

    item: Wire  # the experiment, or the attempt when no experiment is known
    closeness: Closeness = field(default_factory=Closeness)

    @property
    def run(self) -> tuple[str, str, str]:
        return link_of(self.item)[:3]

    origin = run

    @property
    def outcome(self) -> str | None:
        return self.item["outcome"]

    @property
    def queued(self) -> bool:
        return is_not_run(self.item)

    @property
    def links(self) -> set[Link]:
        """Where its other half is, and the field notes about either."""
        return {link_of(self.item), Link(*self.run, self.item["ref"])}

    def with_experiment(self, linked: Iterable[Wire]) -> "Try":
        experiments = (item for item in linked if item["kind"] == "experiment")
        own = (item for item in experiments if link_of(item) == link_of(self.item))
        return Try(next(own, self.item), self.closeness) if self.item["kind"] == "attempt" else self

    def as_json(self, linked: Iterable[Wire]) -> dict[str, Any]:
        verdict = self.item.get("verdict") or {}
        self_reported = bool(verdict.get("self_reported"))
        reason = self._reason(linked)
        return {
            **self.item,
            "attempt": self.item.get("link"),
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
        if stated := (self.item.get("verdict") or {}).get("reason"):
            return stated
        links = self.links
        notes = [item for item in linked if item["kind"] == "note" and link_of(item) in links]
        notes = [note for note in notes if not note.get("retracted")]
        # A question explains nothing. Of the rest, the newest knew the most.
        answers = [note for note in notes if note.get("sub") != "question"]
        newest = max(answers, key=lambda note: (note["at"], note["seq"]), default=None)
        return newest["body"].rpartition("\n")[0] if newest else None
