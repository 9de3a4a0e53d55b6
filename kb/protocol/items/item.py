"""One record of one run."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from kb.protocol.times import stamp

MAX_TITLE = 300
MAX_BODY = 20_000

Facts = dict[str, Any]


class Key(NamedTuple):
    """Names an item within one ledger."""

    run: str
    kind: str
    ref: str


@dataclass(frozen=True, slots=True)
class Item:
    campaign: str
    run: str
    kind: str
    ref: str
    title: str
    body: str
    by: str
    url: str | None
    sub: str | None
    outcome: str | None
    result: str | None
    # What joins the parts of one try: an attempt's own id, an experiment's attempt,
    # or the attempt or experiment that a field note is about.
    link: str | None
    # What later events and pages need, so that nothing is ever parsed back out of `body`.
    facts: Facts
    at: datetime
    updated_at: datetime
    events: list[int]  # the ledger's events that made or changed it, oldest first

    @property
    def key(self) -> Key:
        return Key(self.run, self.kind, self.ref)

    def as_record(self, rig: str) -> dict[str, Any]:
        """The item as a line of an export's knowledge.jsonl."""
        return {
            "campaign": self.campaign,
            "rig": rig,
            "run": self.run,
            "kind": self.kind,
            "ref": self.ref,
            "title": self.title,
            "body": self.body,
            "by": self.by,
            "url": self.url,
            "sub": self.sub,
            "at": stamp(self.at),
            "updated_at": stamp(self.updated_at),
        }
