"""Every-word search over HTTP, against that of another checkout, such as an earlier release.

python -m benchmarks.releases CHECKOUT --text FOLDER [--items 100000]
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack, chdir, closing
from functools import partial
from pathlib import Path

from benchmarks.speed import questions
from benchmarks.speed.corpus import Corpus
from benchmarks.speed.figures import Wrong, in_turns, p95, timed
from benchmarks.speed.programs import Control, reporters

ROUNDS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--text", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--items", type=int, default=100_000)
    asked = parser.parse_args()
    corpus = Corpus(asked.text, seed=0)
    with ExitStack() as stack:
        controls = []
        for checkout in (Path(__file__).parents[1], asked.checkout):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = {"THERMITE_CONTROL_DIR": str(folder / "control"), "THERMITE_EMBEDDING_MODEL": ""}
            with chdir(checkout):  # `python -m` takes the package from the current folder
                controls.append(stack.enter_context(closing(Control(settings))))
        rig_of = reporters(stack)
        for batch in corpus.batches(asked.items):
            for control in controls:
                rig_of(control, batch.rig).report(batch.events)
        taken = []
        for question in questions.with_and_without_filters(corpus):
            searches = [
                partial(control.owner.get, "/v1/kb/search", **question.params, limit=100)
                for control in controls
            ]
            if len({len(search()["items"]) for search in searches}) > 1:
                raise Wrong(f"the two find different numbers of items for {question}")
            timings = {place: partial(timed, search) for place, search in enumerate(searches)}
            taken.append(list(in_turns(timings, rounds=ROUNDS).values()))
    for name, summary in (("slowest", max), ("p95", p95), ("median", statistics.median)):
        ours, theirs = (summary(column) for column in zip(*taken, strict=True))
        print(f"{name}: {ours:.1f} ms here and {theirs:.1f} ms there, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
