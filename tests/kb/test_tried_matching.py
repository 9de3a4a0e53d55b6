"""Which tries a question's words make sure, and which they do not."""

import pytest

from kb.tried import tried
from tests.kb.tries import report_run

PHRASINGS = {
    "pool size 8 -> 16": ["turn the pool size up a notch", "I wonder if a bigger pool size would help"],
    "pool size 8 -> 4": ["halve the pool size", "a smaller pool"],
    "no mutex": ["get rid of the mutex", "avoid the mutex"],
    "enable gzip": ["has anyone tried gzip yet?", "use gzip"],
    "normalize the paths": ["normalise the paths"],
    "replace json with msgpack": ["msgpack instead of json"],
    "replace msgpack with json": ["json instead of msgpack"],
    "remove retries": ["no retries"],
    "retries 5 -> 2": ["fewer retries"],
}


def tallied(q, **more):
    return [one["title"] for one in tried(q=q, campaigns=None, **more)["items"]]


def test_each_phrasing_tallies_its_own_try_and_no_other(rig):
    for number, title in enumerate(PHRASINGS):
        report_run(rig, f"r{number}", title)
    expected = {q: [title] for title, some in PHRASINGS.items() for q in some}
    assert {q: tallied(q) for q in expected} == expected


@pytest.mark.parametrize(
    ("q", "title"),
    [
        ("more workers", "workers 8 -> 4"),
        ("more workers", "workers=6"),
        ("gzip", "no gzip"),
        ("gzip", "cache prices (gzip comes later)"),
        ("remove the timeout", "timeout 30 -> 5"),
        ("raise the write timeout 5 -> 60", "read timeout 5 -> 60"),
        ("add a cache", "CACHE_TTL 60 -> 300"),
        ("KNOB_2 1 -> 2", "KNOB_29 1 -> 2"),
        ("widen the list at the root", "lr 0.1 -> 0.2"),
        ("add drop path", "remove the path"),
        ("lower the momentum", "momentum warmup 300 to 200"),
        ("raise the RoPE base", "ROPE 16 -> 32"),
        ("use batch normalization", "batch 64 -> 128"),
        ("leaky relu", "ReLU instead of tanh"),
        ("ReLU^2", "ReLU instead of tanh"),
        ("use a large pool size", "pool size 8 -> 4"),
        ("weight decay 0.2 -> 0", "remove the mask from the weight decay"),
        ("cache sessions as msgpack instead of protobuf", "cache sessions as protobuf"),
    ],
)
def test_a_try_that_shares_words_with_another_idea_is_not_tallied(rig, q, title):
    report_run(rig, "r1", title)
    assert tallied(q) == []


def test_other_wordings_find_what_the_question_alone_does_not(rig):
    report_run(rig, "r1", "enable gzip", "no gzip", "sign the responses")
    assert tallied("squeeze the replies") == []
    answer = tried(q="squeeze the replies", also=["gzip", "brotli", "deflate"], campaigns=None)
    assert [one["title"] for one in answer["items"]] == ["enable gzip"]
    assert [one["title"] for one in answer["related"]] == ["no gzip"]


def test_a_sweep_does_not_crowd_other_tries_out_of_maybe(rig):
    report_run(rig, "r1", "cache prices (until the timeout)", *(f"timeout 30 -> {n}" for n in range(1, 9)))
    maybe = [one["title"] for one in tried(q="remove the timeout", campaigns=None)["maybe"]]
    assert len(maybe) == 5
    assert "cache prices (until the timeout)" in maybe
