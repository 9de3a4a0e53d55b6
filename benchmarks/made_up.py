"""Scores `strength` on made-up runs whose true effects and noise are known: python -m benchmarks.made_up

Each run measures its baseline a few times, and then keeps each try that measures better than its best.
Half of the tries change nothing, a third harm, and the rest help by up to six standard deviations.
"""

import argparse
import random
from statistics import fmean

from kb.engine.tried import Folder
from kb.protocol.tries import Logged, Try

TRIES = 50
NOISE = 0.005


def made_up_run(chance: random.Random, repeats: int) -> dict[Try, float]:
    """Its rows, each with its true effect in standard deviations."""
    rows: dict[Try, float] = {}
    level, best, against = 1.0, None, None
    for number in range(repeats + TRIES):
        effect = chance.choices([0, -chance.uniform(0, 6), chance.uniform(0, 6)], [3, 2, 1])[0] * (
            number >= repeats
        )
        value = level - effect * NOISE + chance.gauss(0, NOISE)
        is_kept = best is None or (value < best and number >= repeats)
        logged = Logged("baseline", None, None, None)
        if best is not None:
            logged = Logged("try", "won" if is_kept else "regress", (best - value) / best, best)
        one = Try(
            campaign="c",
            rig="r",
            ledger="l",
            run="run",
            at="",
            updated_at="",
            id=number,
            seq=number,
            ref=f"a-{number}",
            title="rerun" if number < repeats else "a change",
            logged=logged,
            wordings=[""],
        )
        one.metric, one.against = {"name": "loss", "value": value, "direction": "lower"}, against
        rows[one] = effect
        if is_kept:
            level, best, against = level - effect * NOISE, value, one.ref
    return rows


def figures(*, runs: int, seed: int, least: int = 2, most: int = 5) -> dict[str, float]:
    chance, wins = random.Random(seed), []
    for _ in range(runs):
        folder, rows = Folder("c"), made_up_run(chance, chance.randint(least, most))
        for one in rows:
            folder.add(one, [])
        folder.weigh({}, [])
        wins += [(one.strength == "clear", effect) for one, effect in rows.items() if one.outcome == "won"]
    return {
        "wins that are not real": fmean(effect <= 0 for _, effect in wins),
        "clear wins that are not real": fmean(effect <= 0 for is_clear, effect in wins if is_clear),
        "real wins of three deviations that are clear": fmean(
            is_clear for is_clear, effect in wins if effect >= 3
        ),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--least", type=int, default=2, help="measurements of the baseline")
    parser.add_argument("--most", type=int, default=5)
    for name, figure in figures(**vars(parser.parse_args())).items():
        print(f"{figure:.3f}  {name}")
