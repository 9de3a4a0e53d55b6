"""How far a campaign's best can be trusted, in a few sentences."""

from collections.abc import Iterator

from kb.engine.overview.recipe import Recipe, noise_sentence, recipe_of
from kb.protocol.text import counted


def sentences_on(recipe: Recipe) -> Iterator[str]:
    run, best, folder = recipe.run, recipe.best, recipe.folder
    others = (recipe_of(folder, other) for other in folder.runs.values() if other is not run)
    rivals = [one for one in others if one and one.best.scale[:2] == best.scale[:2]]
    alike = [one for one in rivals if folder.start_alike(run, one.run)]
    if run.noise and recipe.baseline is not None and best.value != recipe.baseline:
        margin = run.noise.margin()
        is_clear = abs(best.value - recipe.baseline) > margin
        yield f"The whole change from its baseline is {'larger than' if is_clear else 'within'} the noise."
        if ties := sum(abs(one.best.value - best.value) <= margin for one in alike):
            yield f"{counted(ties, 'other run')} came within the noise of it."
    if not best.estimated:
        times = run.times_measured(best.of)
        yield f"The best was measured {'once' if times == 1 else f'{times:,} times'}."
    yield noise_sentence(run)
    if apart := len(rivals) - len(alike):
        yield f"Its lead over {counted(apart, 'run')} may come from having begun at a different baseline."
