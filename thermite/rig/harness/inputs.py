"""What agents, the judge and the advisors may send. These models are also the tools' schemas."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from kb.engine.search import MAX_QUERY
from kb.protocol import commands, events
from kb.protocol.names import AboutType, Kind, NoteKind, RunStatus

MAX_NOTE = 2000
MAX_TEXT = 4000
MAX_SOURCE_TEXT = 1_000_000
MAX_REPORT = 200_000

Id = Annotated[str, Field(min_length=1, max_length=200)]
# A writer may name a new record itself, such as an attempt after its commit.
NewId = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}$")]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]
Ids = Annotated[list[Id], Field(max_length=100)]
Address = Annotated[str, Field(min_length=1, max_length=2000)]
Count = Annotated[int, Field(ge=0, le=10**12)]

# The harness works these out itself, whatever a record says.
_SET_BY_THE_HARNESS = frozenset({"by", "lane", "trial", "run", "at", "verified", "supported"})


class Input(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_fields_that_the_harness_sets(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("must be an object")
        return {
            name: value
            for name, value in data.items()
            if value is not None and (name in cls.model_fields or name not in _SET_BY_THE_HARNESS)
        }


Changes = Annotated[
    list[events.SettingChange],
    Field(max_length=events.MAX_CHANGES, description="The settings that change, with values as text"),
]
# Not stripped: `git apply` needs the last line's ending.
Diff = Annotated[
    str,
    StringConstraints(strip_whitespace=False, max_length=events.MAX_DIFF),
    Field(description="A unified diff"),
]


class About(Input):
    type: AboutType
    id: Id


class Note(Input):
    model_config = ConfigDict(extra="ignore")

    kind: NoteKind
    text: str = Field(min_length=1, max_length=MAX_NOTE)
    about: About | None = Field(None, description="A record of this run. The run itself when left out")


class Journal(Input):
    """A planner's or an advisor's whole answer may be sent: only its notes are read."""

    model_config = ConfigDict(extra="ignore")

    journal: Any


class ResearchNote(Input):
    text: Text
    sources: Ids = Field([], description="Ids of the sources that it relies on")


class RecordedResearchNote(ResearchNote):
    """Also accepts the fields of a `research_note` event. The harness still chooses the note's number."""

    note: Id | None = None
    url: Address | None = None


class NewProposal(Input):
    title: str = Field(min_length=1, max_length=commands.MAX_QUEUED_TITLE, description="What to try")
    details: str | None = Field(None, max_length=commands.MAX_QUEUED_DETAILS)
    why: str | None = Field(None, max_length=commands.MAX_QUEUED_WHY)
    family: str | None = Field(None, max_length=commands.MAX_QUEUED_FAMILY, description="Its direction")
    changes: Changes | None = None


class NewExperiment(NewProposal):
    id: NewId | None = None
    state: Literal["queued", "proposed"] = "queued"


class Queueing(Input):
    id: Id


class Dropping(Input):
    id: Id
    why: str = Field(min_length=1, max_length=MAX_NOTE)


class Finishing(Input):
    id: Id
    result: Id
    attempt: Id | None = None


class Attempt(Input):
    hypothesis: Text = Field(description="What you changed, and why it should help")
    claim: Text | None = Field(None, description="The effect that you expect or measured")
    known_flaws: list[Text] | None = Field(None, max_length=50)
    diff: Diff | None = None
    changes: Changes | None = None
    idea: Id | None = Field(
        None,
        description="The kind of change with its direction, such as “raise the batch size”. Reuse a name",
    )
    id: NewId | None = Field(None, validation_alias=AliasChoices("id", "attempt"))


class Verdict(Input):
    attempt: Id = Field(validation_alias=AliasChoices("attempt", "subject"))
    verdict: Id
    delta: Annotated[float, Field(strict=True)] | None = None
    metric: events.Metric | None = None
    reason: Text | None = None
    self_reported: bool | None = None
    base: float | None = None
    against: Id | None = None


class Promotion(Input):
    attempt: Id
    seq: Count | None = None


class Source(Input):
    url: Address
    title: str | None = Field(None, max_length=1000)
    text: str | None = Field(None, max_length=MAX_SOURCE_TEXT, description="The text that you read")
    domain: Id | None = None
    id: NewId | None = Field(None, validation_alias=AliasChoices("id", "source"))


class Claim(Input):
    text: Text
    source: Id | None = Field(
        None, description="The id of the source that says so. Found from the quote when left out"
    )
    quote: Text | None = Field(None, description="The source's own words")
    question: Count | None = Field(None, description="The number of the campaign question that it answers")
    id: NewId | None = Field(None, validation_alias=AliasChoices("id", "claim"))


class Hypothesis(Input):
    text: Text
    supporting: Ids = Field([], description="Ids of the claims that it rests on")
    id: NewId | None = Field(None, validation_alias=AliasChoices("id", "hypothesis"))


class Statement(Input):
    statement: Text
    summary: Text | None = None
    why: Text | None = Field(None, description="Why it matters")
    id: NewId | None = Field(None, validation_alias=AliasChoices("id", "finding"))


class Finding(Statement):
    claims: Ids = Field([], description="Ids of the claims that support it")


class RecordedFinding(Statement):
    """`claims` may be a count, as in the event. Then nothing can be checked: `supported` is believed."""

    claims: Ids | Count = []
    supported: bool | None = None


class Writeup(Input):
    report: str = Field(min_length=1, max_length=MAX_REPORT)


class Message(Input):
    text: Text


class StatusChange(Input):
    status: RunStatus
    reason: Text | None = None


class Usage(Input):
    turns: Count = 0
    tokens_in: Count = 0
    tokens_out: Count = 0


class Search(Input):
    query: str = Field(
        "",
        max_length=MAX_QUERY,
        description="Every word of 2 or more characters, up to the first 8, must be in the item's title or "
        "text, ignoring case. Empty: the newest items",
    )
    kinds: list[Kind] = Field([], description="Every kind when left out")
    limit: int = Field(10, ge=1, le=50)
    offset: int = Field(0, ge=0, le=10_000, description="Where to read on from, after an answer that was cut")
    mode: Literal["words", "ranked"] = Field(
        "words",
        description="ranked: any word may match, and the best match comes first. Use it for a sentence",
    )


class Question(Input):
    """An idea to compare with earlier tries: in words, as a diff, as settings, or several of these."""

    idea: Text | None = Field(None, description="What you think of trying, in words")
    also: list[Text] | None = Field(
        None, max_length=8, description="Other wordings, with the names that the code and the log would use"
    )
    diff: Diff | None = None
    changes: Changes | None = None


class TriedQuestion(Question):
    limit: int = Field(10, ge=1, le=50)
