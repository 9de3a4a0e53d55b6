"""What the owner and agents have said about tries and folders, after the fact."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from kb.protocol.names import Outcome

Role = Literal["try", "baseline", "rerun", "note", "unmeasured"]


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
