"""A catalog keeps what it has worked out, and must still equal one that reads every try anew."""

import random

import pytest

from kb import try_store
from kb.engine.tried import Past
from kb.engine.tried.catalog import Catalog
from kb.protocol.tries import Try
from tests.kb.tries import import_rows


def findings(catalog):
    folder = Past(catalog, store=None).folder("api")
    return (
        {
            key: (idea.tally, [(one.id, one.strength) for one in idea.tries])
            for key, idea in folder.ideas.items()
        },
        {run.name: (run.noises, [one.id for one in run.wins]) for run in folder.runs.values()},
    )


@pytest.mark.parametrize("late", [0, 0.1])
def test_tries_that_come_one_at_a_time_are_weighed_as_if_they_came_together(db, late):
    chance = random.Random(1)
    for run in ("first", "second"):
        said = [f"{chance.choice('ABCDEF')}_SIZE 8 -> {chance.choice([4, 16])}" for _ in range(45)]
        statuses = chance.choices(["keep", "discard"], [1, 4], k=len(said))
        import_rows(run, *((*row, chance.uniform(0.01, 1)) for row in zip(statuses, said, strict=True)))
    tries = sorted(try_store.stored_tries(after=0), key=lambda one: one.id + 9 * (chance.random() < late))
    growing = Catalog()

    for count, arrived in enumerate(tries, 1):
        growing.put(arrived)
        anew = Catalog()
        for one in tries[:count]:
            anew.put(Try.of_record(one.as_record()))
        assert findings(growing) == findings(anew)
