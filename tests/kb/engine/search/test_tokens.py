import random

import numpy as np
import pytest

from kb.engine.search import segment as segment_module
from kb.engine.search.segment import Segment
from kb.engine.search.substrings import BLOCK
from kb.engine.search.tokens import _FEW_BLOCKS
from tests.kb.engine.search.corpus import document


def documents(chance, shared):
    """Few letters, so that most blocks could hold any word. Some texts are empty and some repeat."""

    def tokens(count):
        return ["".join(chance.choices("abcdé", k=chance.randint(9, 14))) for _ in range(count)]

    common = tokens(shared)
    texts = [
        " ".join(tokens(chance.choice([0, 1, 5, 150])) + chance.sample(common, shared // 40))
        for _ in range(300)
    ]
    repeats = texts[:20] if shared else []
    return [document(key, text) for key, text in enumerate(texts + repeats)]


@pytest.mark.parametrize("regrouped", [0, 10**9], ids=["lines kept", "lines taken apart"])
@pytest.mark.parametrize("shared", [0, 80, 4000])
def test_a_merged_segment_of_many_blocks_finds_exactly_the_holders(monkeypatch, shared, regrouped):
    monkeypatch.setattr(segment_module, "_REGROUPED", regrouped)
    chance = random.Random(shared)
    every = documents(chance, shared)
    parts = [every[start : start + 50] for start in range(0, len(every), 50)]
    live = [np.array([one.key % 7 > 0 for one in part]) for part in parts]
    kept = [one for one in every if one.key % 7]

    merged = Segment.merge([Segment.build(part) for part in parts], live)

    assert len(merged.tokens.text) > 3 * _FEW_BLOCKS * BLOCK
    assert dict(merged.entries()) == dict(Segment.build(kept).entries())
    for _ in range(60):
        word = "".join(chance.choices("abcdé", k=chance.randint(2, 7)))
        share = chance.choice([0.02, 0.5, 1])
        among = np.array([chance.random() < share for _ in kept])
        holders = np.array([word in one.body for one in kept])
        assert merged.tokens.holding(word, among).tolist() == (among & holders).tolist()
