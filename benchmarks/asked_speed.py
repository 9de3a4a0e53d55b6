"""What a question costs as the tries grow tenfold, and what long descriptions cost.

    python -m benchmarks.asked_speed TEXT [--tries 5000] [--meaning] [--only growth|length]

TEXT is a folder of prose, from which descriptions are cut. The cases take turns, and a figure is the median
processor time of a call in this process.
"""

import argparse
import os
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed.corpus import _KNOBS, _PARTS, Corpus
from benchmarks.speed.figures import in_turns
from kb.engine.loading import loader_of
from kb.engine.tried import Catalog, Meaning, Past, Wire, ask
from kb.protocol.signing import Signer, new_private_pem
from kb.protocol.times import stamp
from thermite.rig.enrolment import IDENTITY_FILE, Identity
from thermite.rig.feed import Part
from thermite.rig.harness import shifts, tools
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.runs import get_run
from thermite.rig.harness.tried import DEFAULT_MODEL, past_of
from thermite.rig.settings import Settings

ROUNDS = 25
VECTORS = 500  # that are really embedded. Comparing a vector costs the same whatever it holds
ON_A_RIG = 1000  # tries
Row = tuple[str, list[dict[str, str]]]  # a description and its changes


def _change(setting: str, chance: random.Random, remark: str = "") -> Row:
    before, after = map(str, chance.sample(range(1, 10_000), 2))
    return f"{setting} {before} -> {after}{remark}", [{"setting": setting, "before": before, "after": after}]


def _varied(corpus: Corpus, chance: random.Random, length: int = 60) -> Row:
    setting = f"{chance.choice(_PARTS)}_{chance.choice(_KNOBS)}"
    return _change(setting, chance, f": {corpus.passage(chance, (length - 20, length))}")


SHAPES: dict[str, Callable[[Corpus, random.Random], Row]] = {
    "400 settings, each try with its own remark": _varied,
    "a sweep of one setting": lambda corpus, chance: _change("matrix_lr", chance),
    "a sweep, each try with its own remark": lambda corpus, chance: _change(
        "matrix_lr", chance, f": {corpus.passage(chance, (40, 60))}"
    ),
}


def _item(number: int, row: Row) -> dict[str, Any]:
    text, changes = row
    at, ref = stamp(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=number)), f"a-{number}"
    return {
        **{
            "id": number,
            "seq": number,
            "kind": "attempt",
            "ref": ref,
            "link": ref,
            "at": at,
            "updated_at": at,
        },
        **{"campaign": "lm", "rig": "other", "ledger": "1", "run": f"run-{number // 250}", "by": "lane-1"},
        **{"title": text[:200], "body": text, "changes": changes, "idea": {"text": text}},
        **{"outcome": "regress", "verdict": {"verdict": "regress"}, "result": None, "url": None, "sub": None},
    }


def _seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def _past(items: list[Wire], meaning: Meaning | None) -> Past:
    catalog = Catalog()
    catalog.put(enumerate(items))
    if meaning:
        vectors = [meaning.encode(wording.gist) for wording in catalog.wordings.all[:VECTORS]]
        for number in catalog.unembedded:
            catalog.vectors.set(number, vectors[number % len(vectors)])
        catalog.unembedded.clear()
    load = partial(map, items.__getitem__)
    return Past(None, load, lambda links: [], catalog=catalog, meaning=meaning)  # type: ignore[arg-type]


def growth(corpus: Corpus, *, tries: int, meaning: Meaning | None) -> Iterator[tuple[str, float, float]]:
    """The engine alone, as control and a rig both call it. A request adds the same to both sizes."""
    for name, shape in SHAPES.items():
        chance = random.Random(0)
        items: list[Wire] = [_item(number, shape(corpus, chance)) for number in range(10 * tries)]

        def question(past: Past, shape: Callable[..., Row] = shape, chance: random.Random = chance) -> float:
            q = shape(corpus, chance)[0].partition(":")[0]
            return _seconds(lambda: ask(past, q=q, campaign="lm"))

        timings = {size: partial(question, _past(items[:size], meaning)) for size in (tries, 10 * tries)}
        small, large = in_turns(timings, rounds=ROUNDS).values()
        yield name, small, large


def _harness(folder: Path) -> Harness:
    """A rig with the run `asking`."""
    settings, control = (
        Settings.from_environment({"THERMITE_RIG_DIR": str(folder)}),
        Signer(new_private_pem()),
    )
    Identity(rig="rig", control_key=control.public_pem).save(settings.state / IDENTITY_FILE)
    now, contract = datetime.now(UTC), {"campaign": "lm", "version": 1, "mode": "hill_climb"}
    envelope = {
        **{
            "v": 1,
            "id": str(uuid.uuid4()),
            "rig": "rig",
            "kind": "assign_campaign",
            "issued_by": "owner:api",
        },
        **{"issued_at": stamp(now), "expires_at": stamp(now + timedelta(hours=1))},
        "payload": {"run": "asking", "contract": contract},
    }
    harness = Harness(settings)
    harness.apply({"envelope": envelope, "signature": control.sign(envelope)})
    return harness


def length(corpus: Corpus) -> Iterator[tuple[str, float, float]]:
    """A lane's calls on a rig. The past tries and the lane's own text are both short, or both long."""
    chance, timings = random.Random(0), {}
    with ExitStack() as stack:
        for characters in (60, 1500):
            harness = stack.enter_context(
                closing(_harness(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
            )
            items = [_item(number, _varied(corpus, chance, characters)) for number in range(1, ON_A_RIG + 1)]
            harness.receive("asking", Part(folders=["lm"], items=items))
            with past_of(harness, "asking") as past:
                while past.embed(most=0):  # the rig is embedding them in the background
                    time.sleep(0.5)
                    past.embed(most=32)
            opening = shifts.Opening(role="worker", lane=1, shift=uuid.uuid4().hex)
            lane, _ = shifts.open_shift(harness.ledger, get_run(harness.ledger, "asking"), opening)
            call = partial(tools.call, harness, lane, key=None)

            def timing(tool: str, field: str, call: Any = call, characters: int = characters) -> float:
                given = {field: _varied(corpus, chance, characters)[0]}
                return _seconds(lambda: call(name=tool, given=given))

            timings["check", characters] = partial(timing, "check", "idea")
            timings["submit", characters] = partial(timing, "submit_attempt", "hypothesis")
        taken = in_turns(timings, rounds=ROUNDS)
    for tool in ("check", "submit"):
        yield f"`{tool}`, one line and 1,500 characters", taken[tool, 60], taken[tool, 1500]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--tries", type=int, default=5000, help="in the smaller store")
    parser.add_argument("--meaning", action="store_true", help="with embeddings")
    parser.add_argument("--only", choices=["growth", "length"])
    asked = parser.parse_args()
    os.environ["THERMITE_EMBEDDING_MODEL"] = DEFAULT_MODEL if asked.meaning else ""
    corpus, meaning = Corpus(asked.text, seed=0), None
    if asked.meaning:
        if not (encoder := loader_of(DEFAULT_MODEL).encoder(wait=300)):
            raise SystemExit("There is no embedding model.")
        meaning = Meaning(encoder.fingerprint, encoder.encode)
    parts = {"length": length(corpus), "growth": growth(corpus, tries=asked.tries, meaning=meaning)}
    for part in [asked.only] if asked.only else parts:
        for name, small, large in parts[part]:
            print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.2f} |", flush=True)


if __name__ == "__main__":
    main()
