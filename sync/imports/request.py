"""What an import is asked to do, and what it answers."""

from dataclasses import asdict, dataclass, field
from typing import Any

from typing_extensions import TypedDict

from sync.imports.log import Choices, ColumnsUsed


@dataclass(frozen=True, kw_only=True)
class Request:
    name: str
    content: bytes
    campaign: str
    run: str | None
    choices: Choices
    actor: str
    token: int | None  # the caller's, if it is a loop's
    origin: str | None
    replace: bool
    follow: bool
    machine: dict[str, str]
    diffs: dict[str, str]
    running: list[dict[str, Any]] | None


class Measured(TypedDict):
    row: int
    value: float


class PreviewRow(TypedDict):
    row: int
    title: str
    outcome: str | None
    value: float | None
    delta: float | None


class Resume(TypedDict):
    offset: int
    token: str


def _no_columns() -> ColumnsUsed:
    return ColumnsUsed(
        description=None, status=None, metric=None, time=None, commit=None, group=None, settings=[]
    )


@dataclass(frozen=True, kw_only=True)
class ImportResult:
    campaign: str
    run: str
    rows: int
    added: int
    statuses: dict[str, int]
    metric: str | None = None
    direction: str | None = None
    best: Measured | None = None  # where the loop stands
    best_measurement: Measured | None = None
    columns: ColumnsUsed = field(default_factory=_no_columns)
    warnings: list[str] = field(default_factory=list)
    remaining: int = 0
    updated: int = 0  # of those added, the ones that took the place of an earlier reading
    retracted: int = 0
    diffs: int = 0
    # The rest is in an answer only where it applies.
    preview: list[PreviewRow] | None = None
    header: list[str] | None = None
    diffs_taken: list[str] | None = None
    running: list[str] | None = None
    resume: Resume | None = None

    def as_json(self) -> dict[str, Any]:
        optional = ("preview", "header", "diffs_taken", "running", "resume")
        return {name: part for name, part in asdict(self).items() if part is not None or name not in optional}
