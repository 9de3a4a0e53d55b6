"""What an agent should know before its next experiment: its brief, what to try, and the best so far."""

from collections.abc import Collection
from dataclasses import replace

from grants.reading import readable_folders
from kb.access import Access
from kb.engine.combining import combined
from kb.engine.overview.answers import BestAnswer, NextAnswer
from kb.engine.overview.brief import DEFAULT_BUDGET, NOTHING_YET, brief
from kb.engine.overview.recipe import Recipe, best_recipe, recipe_of
from kb.engine.overview.suggesting import Advisor, next_text
from kb.engine.tried import Asker
from kb.models import Campaign, Item
from kb.overview.summary import named_try, noise_summary
from kb.protocol.errors import NotFound, Refusal
from kb.protocol.names import DATA_NOTE
from kb.tried import past

DEFAULT_NEXT, MAX_NEXT = 10, 50


def asker_for(access: Access, *, campaign: str | None, run: str | None) -> Asker:
    """It sees the folders that both the campaign and the caller may read. `run` is the asker's own."""
    if not (name := campaign or access.campaign):
        raise Refusal("campaign is required")
    known = Campaign.objects.require(access.require(name))
    return Asker(past(list(filter(access.may_read, readable_folders(known.name)))), known.name, run)


def brief_for(
    access: Access, *, campaign: str | None = None, run: str | None = None, budget: int = DEFAULT_BUDGET
) -> str:
    asker = asker_for(access, campaign=campaign, run=run)
    saved = Campaign.objects.require(asker.campaign or "").newest_version()
    return brief(asker, goal=saved.goal if saved else "", budget=budget)


def next_for(
    access: Access,
    *,
    campaign: str | None = None,
    run: str | None = None,
    limit: int = DEFAULT_NEXT,
    has: Collection[int] = (),
) -> NextAnswer:
    """With no `run`, or one that has recorded nothing, it is for a run that starts from the baseline."""
    advisor = Advisor(replace(asker_for(access, campaign=campaign, run=run), has=has))
    suggestions, plateau, shortcut = advisor.suggestions(limit), advisor.plateau(), advisor.shortcut()
    text = next_text(suggestions, shortcut, plateau)
    return NextAnswer(note=DATA_NOTE, next=suggestions, plateau=plateau, shortcut=shortcut, text=text)


def best_for(
    access: Access, *, campaign: str | None = None, run: str | None = None, diff: bool = False
) -> BestAnswer:
    """The recipe of the campaign's best, or of that run's."""
    asker = asker_for(access, campaign=campaign, run=run)
    folder = asker.past.folder(asker.campaign or "")
    if run and not asker.run and not Campaign.objects.require(folder.name).runs.filter(name=run).exists():
        raise NotFound(f"no run {run} in campaign {folder.name}")
    recipe = recipe_of(folder, asker.run) if asker.run else None if run else best_recipe(folder)
    answer = BestAnswer(
        note=DATA_NOTE,
        run=recipe and recipe.run.name,
        value=recipe and recipe.best.value,
        metric=recipe and recipe.best.scale.name,
        baseline=recipe and recipe.baseline,
        gain=recipe and recipe.gain,
        noise=recipe and noise_summary(recipe.run),
        steps=[named_try(one, asker.past, here=folder.name) for one in recipe.steps] if recipe else [],
        settings=recipe.settings if recipe else [],
        text="\n".join(recipe.lines()) if recipe else NOTHING_YET,
    )
    return {**answer, "diff": _diff_of(recipe) if recipe else ""} if diff else answer


def _diff_of(recipe: Recipe) -> str:
    attempts = Item.objects.defer("body").in_bulk([one.attempt_id or one.id for one in recipe.steps])
    diffs = {one.id: attempts[one.attempt_id or one.id].facts.get("diff") for one in recipe.steps}
    if lacking := [f"#{pk}" for pk, diff in diffs.items() if not diff]:
        raise Refusal(
            f"diff: no diff is stored for {', '.join(lacking[:10])}. `thermite port` sets known settings"
        )
    return combined(list(diffs.values()))
