"""What an import is asked to do, and what it answers."""

from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, NotRequired, Self

from pydantic import Field
from typing_extensions import TypedDict

from kb.protocol.errors import Refusal
from kb.protocol.events import MAX_OUTPUT, Diff, IdeaNames, Label, Parents, Sources
from kb.protocol.names import require_name
from kb.protocol.text import cut, storable
from sync.imports import directions
from sync.imports.history import Turn, digest
from sync.imports.log import Choices, ColumnsUsed


class TryFacts(TypedDict, total=False):
    """What a loop knows of a try beside its row. Most are the fields of that name in its events."""

    diff: Diff | None
    commit: Label | None
    ideas: IdeaNames
    ported_from: Sources
    parents: Parents
    same_code: bool
    output: Annotated[str, Field(max_length=MAX_OUTPUT)]  # it is kept only for a crash
    undone: bool  # the change was reset or reverted before the row was written


@dataclass(kw_only=True)
class ImportRequest:
    name: str  # the file's
    content: bytes
    campaign: str
    actor: str
    run: str | None = None  # by default it is named after the file
    choices: Choices = field(default_factory=Choices)
    token: int | None = None  # the id of the caller's token if it is a loop's, which writes only its own runs
    origin: str | None = None  # any text that tells this log from others of its name. Only a digest is kept
    limit: int | None = None  # the most rows to add
    dry_run: bool = False
    replace: bool = False  # this reading takes the place of the run's earlier one
    keeps_choices: bool = False  # a replacement too starts from the choices that the run was imported with
    follow: bool = False  # the log is still being written
    resume: str | None = None  # from an earlier answer: `content` is only what the file has gained since
    machine: dict[str, str] = field(default_factory=dict)
    facts: dict[str, TryFacts] = field(default_factory=dict)  # by commit, by ref or by `key_of_line`
    turn: Turn | None = None  # of an attached loop
    running: list[dict[str, Any]] | None = None  # what the loop is trying now

    def __post_init__(self) -> None:
        require_name(self.campaign, field="campaign")
        if self.run:
            require_name(self.run, field="run")
        if self.resume and (self.dry_run or self.replace):
            raise Refusal("resume: a dry run or a replacement needs the whole file")
        self.name = cut(storable(self.name), 255)
        self.origin = digest(self.origin) if self.origin else None
        if self.turn:  # whoever knows a loop's id may write its run
            self.turn = Turn(digest(self.turn[0]), *self.turn[1:])

    @classmethod
    def from_form(cls, **given: Any) -> Self:
        """For a form's fields, in which each of the `choices` is a field of its own and may be blank."""
        chosen = {choice.name: given.pop(choice.name, None) or None for choice in fields(Choices)}
        if chosen["direction"]:
            chosen["direction"] = directions.spelled(chosen["direction"])
            if not chosen["direction"]:
                raise Refusal("direction: must be lower or higher")
        return cls(choices=Choices(**chosen), **given)


class Measured(TypedDict):
    row: int
    value: float


class PreviewRow(TypedDict):
    row: int
    title: str
    outcome: str | None
    value: float | None
    delta: float | None
    source: NotRequired[str]  # of a row that an agent read: its lines in the file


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
