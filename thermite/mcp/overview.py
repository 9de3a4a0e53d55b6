"""The tools that tell what happened, without being asked about one idea."""

from pydantic import Field

from briefings.advising import DEFAULT_NEXT, best_for, brief_for, next_for
from kb.access import Access
from kb.engine.overview.brief import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET
from kb.engine.overview.since import SINCE_RULE
from kb.overview.settings import MAX_NAME, settings_for
from kb.overview.summary import summary_for
from kb.protocol.names import Name
from thermite.mcp.budget import page, room_beside, shortened, start_that_fits
from thermite.mcp.registry import READERS, Arguments, Paged, tool
from thermite.mcp.tool import Answer

_TITLE = 160
_MOST_RUNS = 15


class InFolders(Arguments):
    campaigns: list[str] | None = Field(
        None, description="The folders to look in; every folder when left out or empty."
    )


class SummaryArguments(InFolders):
    since: str | None = Field(None, max_length=100, description=f"All time when left out, or {SINCE_RULE}.")
    limit: int = Field(4, ge=1, le=20, description="The length of each list but `runs`.")


class SettingArguments(InFolders, Paged):
    q: str = Field("", max_length=MAX_NAME, description="A setting's name, or words of it. None lists all.")
    tries: int = Field(50, ge=0, le=120, description="How many of each setting's newest tries to give.")


class OwnRun(Arguments):
    campaign: Name | None = Field(None, description="Your own campaign. A loop's token implies it.")
    run: Name | None = Field(None, description="Your own run, so that you are told only what it lacks.")


class BriefArguments(OwnRun):
    budget: int = Field(DEFAULT_BUDGET, ge=MIN_BUDGET, le=MAX_BUDGET, description="In characters.")


class NextArguments(OwnRun):
    limit: int = Field(DEFAULT_NEXT, ge=1, le=20)


class BestArguments(OwnRun, Paged):
    run: Name | None = Field(
        None, description="The run whose best you want; the campaign's best when left out."
    )


@tool(READERS)
def kb_brief(arguments: BriefArguments, access: Access) -> Answer:
    """Call this before you choose an experiment: the best, the noise, what to try and skip, lessons."""
    return {"text": start_that_fits(brief_for(access, **arguments.model_dump()), room_beside({}))}


@tool(READERS)
def kb_next(arguments: NextArguments, access: Access) -> Answer:
    """What is most worth your next experiment: wins of other runs that yours lacks come first."""
    answer = dict(next_for(access, **arguments.model_dump()))
    del answer["text"]  # it says the same again
    return shortened(answer, 2 * _TITLE)


@tool(READERS)
def kb_best(arguments: BestArguments, access: Access) -> Answer:
    """The recipe of the campaign's best: its kept steps, and the final value of each setting."""
    answer = shortened({**best_for(access, **arguments.model_dump(exclude={"offset"}))}, _TITLE)
    del answer["text"]
    return page(answer, "steps", answer.pop("steps")[arguments.offset :], offset=arguments.offset)


@tool(READERS)
def kb_summary(arguments: SummaryArguments, access: Access) -> Answer:
    """What happened: each run's tries and best, the largest wins, dead ends, and where runs disagree."""
    return shortened(summary_for(access, **arguments.model_dump(), most_runs=_MOST_RUNS), _TITLE)


@tool(READERS)
def kb_setting(arguments: SettingArguments, access: Access) -> Answer:
    """Every value that was tried for a setting in each run, with its outcome, and the value that was kept."""
    answer = settings_for(access, **arguments.model_dump(), limit=50)
    return page(
        {"note": answer["note"]}, "settings", answer["settings"], offset=arguments.offset, more=answer["more"]
    )
