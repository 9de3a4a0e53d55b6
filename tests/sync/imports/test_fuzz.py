"""Whatever the bytes, a reader refuses them or gives events that control can file."""

import csv
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from kb.protocol.errors import Refusal
from kb.protocol.events import parse_event
from kb.protocol.items import read_all
from kb.protocol.names import is_name
from kb.protocol.text import one_line, storable
from sync.imports.events import Recorder
from sync.imports.history import History, default_run
from tests.sync.imports.logs import HEADER, ROWS, read, table

PIECES = st.sampled_from(
    [
        *'\t\t\n\n\r,;|"#{}[]:-*~ 0²٣µ\\',
        *(
            "keep",
            "crash",
            "baseline",
            "status",
            "metric",
            "description",
            "1e308",
            "-1e308",
            "1e-320",
            "1,234",
        ),
        *(
            "null",
            "NaN",
            "- ",
            "## ",
            "**",
            "[x] ",
            "\\ud800",
            "\\u0000",
            "0001-01-01T00:00+09:00",
            "9" * 400,
        ),
    ]
)
SEEDS = [
    ("results.tsv", table()),
    ("results.csv", table(separator=",", header=None)),
    ("ideas.md", "# Ideas\n- **Pool**: copies\n  - risky\n\n## Dead ends\n1. Threads: slow\n"),
    (
        "log.jsonl",
        '{"type":"config","metricName":"ms","bestDirection":"lower"}\n'
        '{"metric":2,"status":"keep","description":"baseline","timestamp":1709301600000,"asi":{"a":["b"]}}\n'
        '{"metric":1,"status":"keep","description":"cache","metrics":{"kb":3},"segment":0}\n',
    ),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | PIECES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(PIECES, inner, max_size=2),
    max_leaves=4,
)
JSON_KEYS = st.sampled_from(
    ["type", "metric", "metrics", "status", "description", "asi", "segment", "timestamp", "run", "loss", ""]
)


def check(name, content, **flags):
    try:
        log = read(content, name=name, **flags)
    except Refusal:
        return
    recorder, history = Recorder(run="fuzz", actor="test"), History("fuzz")
    recorder.start(campaign="fuzz", about=log.about, at=log.started)
    receipt = log.record(log.unrecorded(history), history, recorder)
    events, receipt, summary = json.loads(
        json.dumps(storable([recorder.events, receipt, log.summary()]), allow_nan=False)
    )
    items = read_all([parse_event({"id": n, **event}) for n, event in enumerate(events, 1)])
    assert sum(item.kind == "experiment" and bool(item.title) for item in items) == summary["rows"]
    history.take(receipt)
    assert (log.objection(history), log.unrecorded(history)) == (None, [])


@settings(max_examples=600)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 12), PIECES), max_size=8),
    st.sampled_from([None, "lower"]),
)
def test_a_damaged_log_is_filed_or_refused(seed, edits, direction):
    name, text = seed
    for position, length, piece in edits:
        at = position % (len(text) + 1)
        text = text[:at] + piece + text[at + length :]
    check(name, text, direction=direction)


@settings(max_examples=300)
@given(st.sampled_from([name for name, _ in SEEDS]), st.binary() | st.lists(PIECES, max_size=40).map("".join))
def test_noise_is_filed_or_refused(name, content):
    check(name, content, direction="higher")


@settings(max_examples=200)
@given(st.lists(st.dictionaries(JSON_KEYS, JSON_VALUES, max_size=6), max_size=4))
def test_json_lines_of_any_shape_are_filed_or_refused(entries):
    check("log.jsonl", SEEDS[-1][1] + "\n".join(map(json.dumps, entries)))


@given(
    st.lists(st.text(',;\t"|\n #-ab', max_size=12).map("try {}".format), min_size=7, max_size=7),
    st.sampled_from("\t,;"),
)
def test_descriptions_survive_a_spreadsheets_quoting(descriptions, separator):
    out = io.StringIO()
    rows = [(*row[:4], text) for row, text in zip(ROWS, descriptions, strict=True)]
    csv.writer(out, delimiter=separator).writerows([HEADER, *rows])
    assert [one_line(row.description) for row in read(out.getvalue()).rows] == list(
        map(one_line, descriptions)
    )


IDEAS = st.lists(st.sampled_from(["- a", "- a: x", "- [x] a", "- ~~a~~", "- b", "- ~~b~~ y"]), min_size=1)


@given(st.lists(IDEAS, min_size=2, max_size=4))
def test_however_an_ideas_file_is_edited_a_second_import_adds_nothing(versions):
    history = History("ideas")
    for lines in versions:
        log = read("\n".join(lines), name="ideas.md")
        history.take(log.record(log.unrecorded(history), history, Recorder(run="ideas", actor="test")))
        assert log.unrecorded(history) == []


@given(st.text(max_size=100))
def test_any_file_name_gives_a_run_name_with_room_for_a_number(name):
    assert is_name(f"{default_run(name)}-9999")
