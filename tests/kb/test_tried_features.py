"""Each feature that scores a try, and each rule that overrides the score."""

from dataclasses import replace

import numpy as np
import pytest
from kb.engine.tried.closeness import FEATURES

from kb.engine.tried import Meaning, ask, weights
from kb.engine.tried.matching import DOUBTS
from kb.engine.tried.proposal import Proposal
from kb.tried import past
from tests.kb.tries import report_run

KEPT = ("workers=4 GZip", "win_confirmed")
# A question, the try that the feature favours, another try, and what else the run holds.
PAIRS = {
    "rare": ("gzip the responses", "gzip responses", "gzip uploads"),
    "rarest": ("cache thumbnails", "resize thumbnails", "cache prices", "cache carts", "cache users"),
    "focused": ("gzip", "gzip", "gzip uploaded invoices"),
    "anywhere": ("gzip the responses", "gzip (for responses)", "gzip (for uploads)"),
    "behind": ("gzip the responses", "gzip (for responses)", "gzip (for uploads)"),
    "missing": ("gzip the responses", "gzip (for responses)", "gzip (for uploads)"),
    "crowded": ("gzip", "gzip", "gzip, uvloop, orjson"),
    "agrees": ("more workers", "workers 4 -> 8", "restart workers"),
    "tunes": ("sticky sessions", "sticky sessions", "sticky sessions 4 -> 8"),
    "aside": ("gzip", "gzip", "cache prices (gzip comes later)"),
    "restated": ("gzip", "gzip", "workers=8 GZip", KEPT),
    "opposes": ("more workers", "workers 4 -> 8", "workers 8 -> 4"),
    "negated": ("gzip", "gzip", "no gzip"),
    "lesser": ("remove the timeout", "no timeout", "timeout 30 -> 5"),
    "same_value": ("pool size 8 -> 16", "db pool size 4 -> 16", "db pool size 4 -> 32"),
    "same_values": ("pool size 8 -> 16", "db pool size 8 -> 16", "db pool size 4 -> 16"),
    "meaning": ("squeeze the replies", "gzip responses", "sign responses"),
    "meaning_behind": ("squeeze the replies", "gzip responses", "sign responses"),
}
# A question, and a try with all its words that is still not the idea.
DOUBTED = {
    "opposes": ("more workers", "workers 8 -> 4"),
    "negated": ("gzip", "no gzip"),
    "lesser": ("remove the timeout", "timeout 30 -> 5"),
    "rival": ("raise the write timeout 5 -> 60", "read timeout 5 -> 60"),
    "aside": ("gzip", "cache prices (gzip comes later)"),
    "restated": ("gzip", "workers=8 GZip", KEPT),
    "undirected": ("more workers", "workers=6"),
}


def topic(text):
    """Stands in for an encoder that knows one synonym."""
    return np.array([100, 10] if "gzip" in text or "squeeze" in text else [10, 100], np.int8)


def scores(q, *, meaning):
    known, proposal = past(None), Proposal.of(q)
    known = replace(known, meaning=Meaning("topic", topic) if meaning else None)
    matches = known.match(known.question(proposal), proposal, known.visible())
    return {
        known.held.entries[row].title: score for row, score in zip(matches.rows, matches.score, strict=True)
    }


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_alone_puts_the_right_try_first(rig, monkeypatch, feature):
    q, closer, other, *more = PAIRS[feature]
    report_run(rig, "r1", *more, closer, other)
    models = ["WITH_MEANING"] if "meaning" in feature else ["WORDS", "WITH_MEANING"]
    for model in models:
        together = scores(q, meaning=model == "WITH_MEANING")
        # So low a bias that no rule's ceiling is near, and only the feature can part the two.
        monkeypatch.setattr(weights, model, {"bias": -40.0, feature: getattr(weights, model)[feature]})
        monkeypatch.setattr("kb.engine.tried.matching._ruled", lambda score, **_: score)
        alone = scores(q, meaning=model == "WITH_MEANING")
        monkeypatch.undo()
        assert alone[closer] > alone[other]
        assert together[closer] > together[other]


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_keeps_a_try_out_of_the_tally_whatever_it_scores(rig, monkeypatch, doubt):
    q, title, *before = DOUBTED[doubt]
    report_run(rig, "r1", *before, title)
    monkeypatch.setattr(weights, "WORDS", {"bias": 5.0})

    answer = ask(past(None), q=q)

    assert title not in [one["title"] for one in answer["items"]]
    [listed] = [one for one in answer["maybe"] + answer["related"] if one["title"] == title]
    assert listed["why"].endswith(DOUBTS[doubt])


@pytest.mark.parametrize(
    ("q", "title"),
    [
        ("add a cache", "CACHE_TTL 60 -> 300"),
        ("weight decay 0.2 -> 0", "remove the mask from the weight decay"),
        ("KNOB_2 1 -> 2", "KNOB_29 1 -> 2"),
        ("widen the list at the root", "lr 0.1 -> 0.2"),
        ("add drop path", "remove the path"),
        ("lower the momentum", "momentum warmup 300 to 200"),
        ("use gzip", "workers=8 with gzip"),
    ],
)
def test_a_try_of_something_else_is_not_tallied(rig, q, title):
    report_run(rig, "r1", title)
    assert ask(past(None), q=q)["items"] == []


@pytest.mark.parametrize(("q", "title"), [("more workers", "workers 4 -> 8"), ("LR -> 0.1", "lr 0.2 -> 0.1")])
def test_the_same_words_or_the_same_change_are_tallied_whatever_they_score(rig, monkeypatch, q, title):
    report_run(rig, "r1", title)
    monkeypatch.setattr(weights, "WORDS", {"bias": -9.0})
    assert ask(past(None), q=q)["tally"]["tries"] == 1


def test_the_same_value_from_the_other_side_comes_after_a_move_the_same_way(rig):
    report_run(rig, "r1", "timeout 5 -> 30", "timeout 60 -> 20")
    answer = ask(past(None), q="timeout 5 -> 20")
    assert [one["title"] for one in answer["items"]] == ["timeout 5 -> 30", "timeout 60 -> 20"]


def test_a_sweep_does_not_crowd_other_tries_out_of_maybe(rig):
    report_run(rig, "r1", "cache prices (until the timeout)", *(f"timeout 30 -> {n}" for n in range(1, 9)))
    maybe = [one["title"] for one in ask(past(None), q="remove the timeout")["maybe"]]
    assert len(maybe) == 5
    assert "cache prices (until the timeout)" in maybe
