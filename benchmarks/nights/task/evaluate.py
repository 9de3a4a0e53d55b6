"""The data, the budget and the metric. An experiment never changes this file."""

import os
import time
from collections.abc import Callable
from pydoc_data.topics import topics

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray

MAX_CONTEXT = 16
EXAMPLES = 60_000  # that training may draw
SECONDS = 4  # of processor time

_TEXT = " ".join(" ".join(topics[name] for name in sorted(topics)).lower().split()).encode("ascii", "ignore")
_LETTERS, _DATA = np.unique(np.frombuffer(_TEXT, np.uint8), return_inverse=True)
_PLACES = np.arange(MAX_CONTEXT, len(_DATA))
_IS_HELD_OUT = (_PLACES // 1000) % 20 == 0
VOCABULARY = len(_LETTERS)

Letters = NDArray[np.intp]
_chance, _drawn = np.random.default_rng(), 0


def _examples(places: Letters) -> tuple[Letters, Letters]:
    return _DATA[places[:, None] + np.arange(-MAX_CONTEXT, 0)], _DATA[places]


_TRAINING = _PLACES[~_IS_HELD_OUT]


def batch(size: int) -> tuple[Letters, Letters]:
    """Random examples: the 16 letters before each, and the letter itself."""
    global _drawn
    if (_drawn := _drawn + size) > EXAMPLES:
        raise SystemExit("The budget of examples is spent.")
    return _examples(_chance.choice(_TRAINING, size))


def report(logits_of: Callable[[Letters], NDArray[np.floating]]) -> None:
    if time.process_time() > SECONDS:
        raise SystemExit(f"Training took more than {SECONDS} seconds.")
    before, letter = _examples(_PLACES[_IS_HELD_OUT][::2])
    logits = logits_of(before).astype(float)
    logits -= logits.max(axis=1, keepdims=True)
    loss = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(letter)), letter]
    print(f"val_bpc: {loss.mean() / np.log(2):.4f}")
