"""What the owner and agents have said about tries and folders, after the fact."""

from typing import Annotated, Literal, NotRequired, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from kb.protocol.names import Outcome
from kb.protocol.text import one_line

MAX_BATCH = 500
MAX_WORDINGS = 10
MAX_DENIED = 100  # of one try

Role = Literal["try", "baseline", "rerun", "note", "unmeasured"]
ROLES: tuple[Role, ...] = get_args(Role)
QuotedOutcome = Literal["won", "regress", "neutral", "broken", "dropped"]


class Idea(TypedDict):
    """One kind of change with its direction, such as "raise the learning rate"."""

    key: str
    name: str
    also: Annotated[list[str], Field(description="Other ways to say it.")]
    opposite: NotRequired[Annotated[str | None, Field(description="The key of the reverse change.")]]
    merged: NotRequired[Annotated[list[str], Field(description="The keys of ideas that it took in.")]]


class Tag(TypedDict, total=False):
    """What the tags of one try add up to. Both of its halves carry it."""

    ideas: Annotated[list[str], Field(description="Keys. Left out while nobody has named its ideas.")]
    by: str
    role: Role
    outcome: Annotated[Outcome, Field(description="For a try that the log left unclear.")]
    quote: Annotated[str, Field(description="The words of the try that give that outcome.")]
    denied: Annotated[list[str], Field(description="Ideas that it is not, as keys or as they were asked.")]
    cleared: Annotated[bool, Field(description="The owner has looked at this suspect win, and trusts it.")]


class Guide(TypedDict, total=False):
    """What it takes to read one folder's tries."""

    ideas: list[Idea]
    noise: Annotated[float, Field(description="The owner's figure: a standard deviation of the metric.")]
    evaluation: Annotated[list[str], Field(description="The files that measure, as in a .gitignore.")]


def _line(text: str) -> str:
    if not (line := one_line(text)):
        raise ValueError("must not be empty")
    return line


Key = Annotated[str, Field(max_length=200, pattern=r"^[^\s/.][^\s/]*$"), AfterValidator(_line)]
Words = Annotated[str, Field(max_length=200), AfterValidator(_line)]
Sentence = Annotated[str, Field(max_length=2000), AfterValidator(_line)]


class _Given(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NamedIdea(_Given):
    key: Key = Field(description="Such as `lr-up`.")
    name: Words = Field(description="Such as `raise the learning rate`.")
    also: list[Words] = Field([], max_length=MAX_WORDINGS, description="Other ways to say it.")
    opposite: Key | None = Field(None, description="The key of the reverse change.")


class TryTag(_Given):
    id: int = Field(gt=0, lt=2**63, description="Of either half of the try.")
    ideas: list[Key] | None = Field(None, max_length=10, description="Keys. Empty if it tried no idea.")
    role: Role | None = None
    outcome: QuotedOutcome | None = Field(None, description="Only for a try that is `unclear`.")
    quote: Sentence | None = Field(None, description="The words of the try that give that outcome.")
    denied: list[Sentence] | None = Field(
        None, max_length=10, description="Ideas that it is not: keys, or questions as they were asked."
    )
    allowed: list[Sentence] | None = Field(None, max_length=MAX_DENIED, description="Denials to take back.")
    cleared: bool | None = Field(None, description="The owner trusts this suspect win.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        says_more = self.denied or self.allowed or self.cleared is not None
        if self.ideas is None and (self.role or self.outcome or not says_more):
            raise ValueError("give `ideas`, which is empty for a try that tried none")
        return self


class Tagging(_Given):
    ideas: list[NamedIdea] = Field([], max_length=MAX_BATCH, description="New and changed ideas.")
    tries: list[TryTag] = Field([], max_length=MAX_BATCH)
    by: str | None = Field(
        None, pattern=r"^[\w.-]{1,40}$", description="The model that tagged, so that it can be undone alone."
    )
    lenient: bool = Field(False, description="Leave out what is refused, and save the rest.")


class OwnersEvidence(_Given):
    noise: float | None = Field(
        None, ge=0, le=1e300, strict=True, description="A standard deviation, in the metric's unit."
    )
    evaluation: list[Words] | None = Field(
        None, max_length=100, description="The files that measure, as in a .gitignore."
    )


class LeftOut(TypedDict):
    id: int
    why: str


class Tagged(TypedDict):
    """How many ideas and tries changed."""

    by: str
    ideas: int
    tries: int
    left_out: list[LeftOut]


class Tagger(TypedDict):
    by: str
    tries: int
    ideas: int


class Taggers(TypedDict):
    taggers: list[Tagger]
