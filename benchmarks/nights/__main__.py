"""Scores nights on task/ by fresh reruns: python -m benchmarks.nights --first REPO… --second REPO…

Each REPO is the git repository of one night, with its results.tsv. The target is the best first night's final
code. A second night has matched it at its first kept experiment that measures within 1% of the target.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

EVALUATION = Path(__file__).with_name("task") / "evaluate.py"
CLOSE = 1.01
# An experiment that was logged as worse than this is not worth measuring again.
HOPELESS = 1.04


class Kept(NamedTuple):
    experiment: int  # the baseline is 0
    logged: float
    code: bytes


def kept_in(repo: Path) -> list[Kept]:
    rows = csv.DictReader((repo / "results.tsv").read_text().splitlines(), delimiter="\t")
    show = ["git", "-C", str(repo), "show"]
    return [
        Kept(number, float(row["val_bpc"]), subprocess.check_output([*show, f"{row['commit']}:train.py"]))
        for number, row in enumerate(rows)
        if row["status"] == "keep"
    ]


def measure(code: bytes) -> float:
    """With the task's own evaluation, whatever the night did to its copy. A crash is infinitely bad."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_bytes(code)
        Path(folder, "evaluate.py").write_bytes(EVALUATION.read_bytes())
        done = subprocess.run([sys.executable, "train.py"], cwd=folder, capture_output=True, text=True)
    said = re.search(r"^val_bpc: (\S+)", done.stdout, re.MULTILINE)
    return float(said[1] if said else "inf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=Path, nargs="+", required=True)
    parser.add_argument("--second", type=Path, nargs="+", required=True)
    parser.add_argument("--reruns", type=int, default=5)
    asked = parser.parse_args()
    nights = {repo: kept_in(repo) for repo in (*asked.first, *asked.second)}
    # The nights take turns, since the budget is processor time and a machine's speed drifts.
    rounds = [{repo: measure(kept[-1].code) for repo, kept in nights.items()} for _ in range(asked.reruns)]
    finals = {repo: median(one[repo] for one in rounds) for repo in nights}
    target = min(finals[repo] for repo in asked.first)

    def matches(one: Kept) -> bool:
        fresh = (measure(one.code) for _ in range(asked.reruns))
        return one.logged <= HOPELESS * target and median(fresh) <= CLOSE * target

    for repo, kept in nights.items():
        said = f"{repo.name}: logged {kept[-1].logged:.3f}, fresh {finals[repo]:.3f}"
        if repo in asked.second:
            first = next(filter(matches, kept[:-1]), kept[-1] if finals[repo] <= CLOSE * target else None)
            said += f", matched at experiment {first.experiment}" if first else ", never matched"
        print(said, flush=True)


if __name__ == "__main__":
    main()
