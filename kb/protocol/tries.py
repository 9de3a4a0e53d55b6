"""A try: an experiment and its attempt as one record, with how it ended and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from kb.changes.setting import SettingChange
from kb.protocol.tags import Role

# Raise it with any change to what a stored try holds. Control then derives its table anew.
VERSION = 1
FAILURES = ("regress", "neutral", "broken")

Strength = Literal["clear", "within_noise", "unknown"]
Origin = tuple[str, str, str]  # a run's rig, ledger and name


class Logged(NamedTuple):
    """What a try's own items say. The rest of its run can change each of these."""

    role: Role
    outcome: str | None
    delta: float | None
    base: float | None


class Setting(NamedTuple):
    """One of a try's changes, in the same form however it was spelled."""

    key: str
    before: str | None
    after: str | None
    direction: int  # 1 for up or on, -1 for down or off, 0 when unknown


@dataclass(slots=True, eq=False)
class Try:
    """`kb.protocol.joining` derives it from items, and the engine then weighs it against its run."""

    id: int  # of its experiment, or of its attempt when it has none
    seq: int
    campaign: str
    rig: str
    ledger: str
    run: str
    ref: str
    title: str
    at: str
    updated_at: str
    logged: Logged
    wordings: Sequence[str]  # two, when its experiment and its attempt say it differently
    key: int = 0  # by which a rig loads its item
    attempt: str | None = None
    attempt_id: int | None = None  # where that is not `id`
    description: str | None = None  # where the title is not all of it
    queued: bool = False  # it waits, or a lane took it up and left it without an attempt
    retracted: bool = False
    doubted: Sequence[int] = ()  # the retracted items that it rests on

    metric: Mapping[str, Any] | None = None
    segment: int | None = None
    against: str | None = None  # the attempt that measured its base
    parent: str | None = None  # the kept attempt whose code it changed, where git shows that
    samples: Sequence[float] = ()
    others: Mapping[str, float] | None = None  # the metrics that were measured beside it
    reported_by: Literal["judge", "agent"] | None = None
    reason: str | None = None

    changes: Sequence[SettingChange] = ()
    settings: Sequence[Setting] = ()  # one for each of `changes`
    from_code: bool = False  # its changes come from a diff or were listed, and were not read from prose
    rewrote: bool = False  # it changed more than these settings
    aliases: Sequence[Sequence[str]] = ()  # a setting as its description names it, and as its code does
    digest: str | None = None
    undoes: str | None = None  # the digest of the opposite change
    scopes: Sequence[str] = ()  # the classes and functions that it changed
    paths: Sequence[str] = ()
    commit: str | None = None
    host: str | None = None
    ported_from: Sequence[int] = ()

    role_is_known: bool = False  # a tag, a diff or the log's status gave its role
    named: Sequence[str] | None = None  # its ideas as a tagger or its writer named them
    denied: Sequence[str] = ()  # ideas that it is not
    cleared: bool = False  # the owner trusts it, whatever looks suspect

    # The engine sets the rest, and none of it is stored.
    role: Role = "try"
    outcome: str | None = None  # None for a baseline
    delta: float | None = None
    base: float | None = None
    estimate: float | None = None  # its delta once reruns are counted, where there are some
    strength: Strength = "unknown"
    suspect: Sequence[str] = ()
    ideas: Sequence[str] = ()
    number: int = 0  # its place in its run, from 1
    step: int = 0  # how many changes its run had kept before it
    last_step: "Try | None" = field(default=None, repr=False)  # the last kept change in its base
    undid: "Try | None" = field(default=None, repr=False)  # the kept change that it took out again
    is_outdone: bool = False  # another lane had won by more from the same base
    is_undone: bool = False  # a later kept change took it out again
    origin: Origin = field(init=False)

    def __post_init__(self) -> None:
        self.origin = self.rig, self.ledger, self.run

    @property
    def link(self) -> str:
        """What joins its halves within their run."""
        return self.attempt or self.ref

    @property
    def order(self) -> tuple[str, int]:
        """Sorts tries from the oldest."""
        return self.at, self.id

    @property
    def text(self) -> str:
        return self.description or self.title

    @property
    def value(self) -> float | None:
        return self.metric["value"] if self.metric else None

    @property
    def is_tagged(self) -> bool:
        return self.named is not None

    def as_record(self) -> dict[str, Any]:
        """What is stored of it, without the fields that have their defaults."""
        return {name: value for name, default in _STORED if (value := getattr(self, name)) != default}

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> "Try":
        one = cls(*(_DEFAULTS | record).values())  # by keyword, this takes three times as long
        one.logged = Logged._make(one.logged)
        if one.settings:
            one.settings = tuple(map(Setting._make, one.settings))
        return one


_ALL = [(one.name, one.default) for one in fields(Try)]
_STORED = _ALL[: _ALL.index(("role", "try"))]
_DEFAULTS: dict[str, Any] = dict(_STORED)
