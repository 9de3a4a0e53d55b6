"""Which tries a question's words make sure, and which they do not."""

from pathlib import Path

import pytest

from kb.protocol.tags import Tagging
from kb.tried import past, tried
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.tagging.tags import tag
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
        ("tie the input and output embeddings", "TIED_EMBED_LR=0.03"),
        (
            "train on windows with incomplete context in the first half",
            "Also train on shorter, padded windows",
        ),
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


def imported(*names):
    for name in names:
        content = (Path(__file__).parents[1] / "misjudged" / name).read_bytes()
        form = {"name": name, "content": content, "campaign": "lm", "run": Path(name).stem, "actor": "owner"}
        import_log(ImportRequest.from_form(**form))


@pytest.mark.parametrize(
    ("logs", "expected"),
    [
        (
            ["night1.tsv", "night2.tsv"],
            {
                "ReLU^2": {"squared ReLU", "ReLU^2 activation like in modded-nanogpt"},
                "leaky relu": {"LeakyReLU(0.1)", "leaky ReLU slope 0.1"},
                "gradient clipping": {"clip grad norm to 1", "global grad-norm clipping at 1.0"},
                "label smoothing": {"label smoothing 0.1", "label smoothing 0.1, in-place form"},
                "use batch normalization": set(),
                "rerun with 5 seeds": set(),
            },
        ),
        (["settings-share-words.tsv"], {"decrease night_north_peak": {"night_north_peak 0.4->0.2"}}),
        (["area-prefix.tsv"], {"Rain: log target": {"Rain: log target"}, "Rain: add humidity": set()}),
        (["depth-tallies-width.tsv"], {"DEPTH 8 -> 10": set(), "more layers": set()}),
    ],
)
def test_untagged_logs_tally_nothing_false(db, logs, expected):
    imported(*logs)
    assert {q: set(tallied(q)) for q in expected} == expected


def test_a_tagged_idea_tallies_its_tries_whatever_their_words_and_only_in_its_direction(db):
    imported("night1.tsv", "night2.tsv")
    ids = {one.title: one.id for one in past(None).catalog.by_id.values()}
    tagged = {
        "decay": ["add weight decay 1e-3 on all params", "L2 regularisation, lambda 0.001"],
        "longer": ["context 3 -> 8", "CONTEXT 8 -> 16", "window of 16 chars"],
        "shorter": ["CONTEXT 8 -> 5"],
        "relu": ["ReLU instead of tanh"],
    }
    batch = {
        "ideas": [
            {
                "key": "decay",
                "name": "add weight decay",
                "also": ["L2 regularisation", "penalise large weights"],
            },
            {"key": "longer", "name": "lengthen the context", "also": ["more context", "a bigger window"]},
            {"key": "shorter", "name": "shorten the context", "also": ["less context", "a smaller window"]},
            {"key": "relu", "name": "use ReLU"},
        ],
        "tries": [{"id": ids[title], "ideas": [key]} for key, some in tagged.items() for title in some],
    }
    tag(campaign="lm", batch=Tagging.model_validate(batch), actor="owner")

    assert set(tallied("L2 regularisation of 0.001")) == set(tagged["decay"])
    assert set(tallied("make the window bigger")) == set(tagged["longer"])
    assert tallied("try a smaller window") == tagged["shorter"]
    assert "ReLU instead of tanh" not in tallied("leaky relu")


def test_each_wording_of_a_broad_question_tallies_the_narrow_idea_that_it_names(rig):
    ideas = {"one": "use brotli compression", "two": "compress with zstd", "three": "sign the responses"}
    report_run(rig, "r1", *ideas)
    ids = {one.title: one.id for one in past(None).catalog.by_id.values()}
    batch = {
        "ideas": [{"key": key, "name": name} for key, name in ideas.items()],
        "tries": [{"id": ids[key], "ideas": [key]} for key in ideas],
    }
    tag(campaign="api", batch=Tagging.model_validate(batch), actor="owner")
    also = ["brotli compression", "compression by brotli", "zstd compression"]
    answer = tried(q="compress the responses with brotli or the like", also=also, campaigns=None)
    assert {one["title"] for one in answer["items"]} == {"one", "two"}
    assert "Only words" not in answer["advice"]["sentence"]


def test_a_bare_value_does_not_start_from_the_side_that_its_verb_rules_out(rig):
    report_run(rig, "r1", ("decay 0.02 -> 0.04", "win_confirmed"), "decay 0.04 -> 0.06")
    assert tallied("lower the decay to 0.1") == []
