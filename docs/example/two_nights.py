"""Two runs of one campaign. The second has ideas of its own, and skips those that the first found dead.

It needs a running control and a joined, serving rig: see docs/example.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from packer import Recipe, pack, readings, unpack

Idea = tuple[str, dict[str, Any]]

BASELINE: Idea = ("Measure the plain recipe", {})
FIRST_NIGHT: list[Idea] = [
    ("Lower the compression level from 6 to 1", {"level": 1}),
    ("Store differences between neighbouring rows", {"differences": True}),
    ("Shrink the zlib window from 15 to 9 bits", {"window_bits": 9}),
    ("Round the readings to the nearest ten", {"rounded": True}),
    ("Store the table column by column", {"by_column": True}),
    ("Use Huffman coding only", {"huffman_only": True}),
    ("Widen the integers to 64 bits", {"int_format": "q"}),
]
SECOND_NIGHT: list[Idea] = [
    ("store row differences", {"differences": True}),
    ("huffman-only coding", {"huffman_only": True}),
    ("COMPRESSION_LEVEL 6->2", {"level": 2}),
    ("COMPRESSION_LEVEL 6->9", {"level": 9}),
    ("lay the table out by column", {"by_column": True}),
    ("smaller zlib window", {"window_bits": 10}),
    ("round each reading", {"rounded": True}),
    ("switch to LZMA", {"lzma": True}),
]


def thermite(*arguments: str) -> Any:
    done = subprocess.run(
        [sys.executable, "-m", "thermite", *arguments, "--json"], check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)


def record(run: str, kind: str, **body: Any) -> None:
    thermite("rig", "record", "--run", run, kind, json.dumps(body))


def judge(recipe: Recipe, *, best: int | None) -> dict[str, Any]:
    """The agent never grades itself: the judge packs the table, unpacks it, and compares."""
    rows = readings()
    packed = pack(rows, recipe)
    if unpack(packed, recipe) != rows:
        return {"verdict": "invalid", "reason": "The unpacked table differs from the original."}
    metric = {"name": "size", "value": len(packed), "unit": "bytes", "direction": "lower"}
    if best is None:
        return {"verdict": "starting_point", "metric": metric}
    delta = (best - len(packed)) / best
    verdict = "win_confirmed" if delta > 0 else "regress" if delta < 0 else "neutral"
    return {"verdict": verdict, "delta": delta, "metric": metric}


def one_trial(run: str, ideas: list[Idea]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        desk = Path(folder, "desk.json")
        desk.write_text(json.dumps({"ideas": ideas}))
        agent = [sys.executable, str(Path(__file__).resolve().with_name("agent.py")), str(desk)]
        subprocess.run(
            [sys.executable, "-m", "thermite", "rig", "exec", "--run", run, "--", *agent], check=True
        )
        return json.loads(desk.read_text())


def night(rig: str, campaign: str, ideas: list[Idea]) -> str:
    goal = "Pack the sensor table into fewer bytes, losing nothing."
    run = thermite("assign", rig, campaign, "--mode", "hill_climb", "--goal", goal)["run"]
    print(f"Run {run}", flush=True)
    thermite("rig", "sync")  # take the assignment now, and not at the next poll

    recipe, sizes, experiments = Recipe(), [], 0
    desk: dict[str, Any] = {"ideas": [BASELINE, *ideas]}
    while desk["ideas"]:
        desk = one_trial(run, desk["ideas"])
        if attempt := desk.get("attempt"):
            candidate = replace(recipe, **attempt["change"])
            verdict = judge(candidate, best=min(sizes, default=None))
            record(run, "verdict", attempt=attempt["id"], **verdict)
            if attempt["experiment"]:
                record(
                    run,
                    "experiment_finished",
                    id=attempt["experiment"],
                    attempt=attempt["id"],
                    result="submitted",
                )
                experiments += 1
            if verdict["verdict"] in ("starting_point", "win_confirmed"):
                recipe = candidate
                sizes.append(verdict["metric"]["value"])
            print(f"  {verdict['verdict']:14} {attempt['idea']}", flush=True)

    thermite("command", rig, "close_run", json.dumps({"run": run, "reason": "out of ideas"}))
    thermite("rig", "sync")
    return f"{run}: {experiments} experiments for {len(ideas)} ideas, {sizes[0]:,} to {sizes[-1]:,} bytes"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaign", default="pack-readings", help="a new name starts with no past research")
    campaign, rig = parser.parse_args().campaign, thermite("rig", "status")["rig"]
    print(*[night(rig, campaign, ideas) for ideas in (FIRST_NIGHT, SECOND_NIGHT)], sep="\n")
