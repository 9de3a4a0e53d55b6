"""An idea gets the same tally however it is put."""

import pytest

from kb.tried import tried
from tests.kb.tries import report_run

PHRASINGS = {
    "pool size 8 -> 16": [
        "crank the pool size up a notch",
        "the pool size seems too small",
        "Why don't we use a large pool size?",
        "twice the pool size",
        "Requests are queueing. Raise the pool size.",
        "Since we have spare memory, increase the pool size",
        "increase the pool size for stability",
        "I wonder if a bigger pool size would help",
    ],
    "pool size 8 -> 4": [
        "dial back the pool size",
        "Hypothesis: the pool size is too high.",
        "drop the pool size a little",
        "stop raising the pool size",
    ],
    "no mutex": ["is the mutex necessary?", "take the mutex out", "mutex ablation", "do we need the mutex?"],
    "enable gzip": ["has no one tried gzip yet?", "I haven't attempted gzip", "use gzip like nginx does"],
    "normalize the paths": ["normalise the paths"],
    "replace json with a msgpack format": ["swap the format for msgpack", "msgpack instead of json"],
    "replace msgpack with json": ["json instead of msgpack"],
    "remove retries": ["get rid of retries", "Retries are costly. Remove them.", "are retries needed?"],
    "retries 5 -> 2": ["fewer retries"],
}


@pytest.mark.parametrize("title", PHRASINGS)
def test_each_phrasing_tallies_its_own_try_and_no_other(rig, title):
    for number, each in enumerate(PHRASINGS):
        report_run(rig, f"r{number}", each)
    tallied = {q: [one["title"] for one in tried(q=q, campaigns=None)["items"]] for q in PHRASINGS[title]}
    assert tallied == {q: [title] for q in PHRASINGS[title]}


def test_a_try_of_what_the_idea_gives_up_is_not_the_idea(rig):
    report_run(rig, "r1", "cache sessions as protobuf")
    assert tried(q="cache sessions as msgpack instead of protobuf", campaigns=None)["items"] == []
