import pytest
from hypothesis import given
from hypothesis import strategies as st

from kb.changes.described import read_changes
from kb.changes.wording import clauses_of, gist_of, subjects_of, wording_of
from kb.text.names import canonical_terms, setting_key
from kb.text.values import amount


def changes(text, **settings):
    return [tuple(change) for change in read_changes(text, settings=settings).changes]


@pytest.mark.parametrize(
    "text",
    [
        "raise POOL_SIZE from 8 to 16",
        "pool size 8->16",
        "poolSize: 8 → 16",
        "Pool size 2**3 => 2^4",
        "pool_size=16 (was 8)",
        "pool_size=8 -> 16",
        "set the pool size to 16 instead of 8",
        "increase the pool size to 1.6e1 from 8",
        "Fine-tune POOL_SIZE from 8 to 16 to shorten the queue",
        "perf: pool size 8 -> 16",
        "Experiment 12: a larger pool size 8 to 16, because requests queue",
    ],
)
def test_one_change_is_read_the_same_however_it_is_written(text):
    [(setting, before, after)] = changes(text)
    assert (setting_key(setting), amount(before), amount(after)) == ("pool", 8, 16)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("delay to 4e-2", [("delay", None, "4e-2")]),
        ("timeout 90 s to 2 min", [("timeout", "90 s", "2 min")]),
        ("MATRIX_LR -> 0.06", [("MATRIX_LR", None, "0.06")]),
        ("HEAD_DIM = 64", [("HEAD_DIM", None, "64")]),
        ("shorten the warmdown to 30%", [("warmdown", None, "30%")]),
        ("add label smoothing=0.1", [("label smoothing", None, "0.1")]),
        ("int6 embed_lr=0.1", [("embed_lr", None, "0.1")]),
        ("dropout 0.2 on the activations", [("dropout", None, "0.2")]),
        ("depth 9", [("depth", None, "9")]),
        ("wd0.04", [("wd", None, "0.04")]),
        ("optimizer=lion", [("optimizer", None, "lion")]),
        ("pattern L->SSSL", [("pattern", "L", "SSSL")]),
        ('Change PATTERN from "SSSL" to "sl" to save memory', [("PATTERN", "SSSL", "sl")]),
        ("change default window pattern from SSSL to L", [("window pattern", "SSSL", "L")]),
        ("codec 'zip' -> 'lz4'", [("codec", "zip", "lz4")]),
        ("drop path rate 0.1 -> 0.2", [("drop_path rate", "0.1", "0.2")]),
        ("queue limits (1, 5)->(1, 8)", [("queue limit2", "5", "8")]),
        ("把学习率降低到0.01", [("学习率", None, "0.01")]),
        ("学习率从0.01调到0.1", [("学习率", "0.01", "0.1")]),
        ("workers=8 timeout=10", [("workers", None, "8"), ("timeout", None, "10")]),
        ("workers 4->8 timeout 30->10 seconds", [("workers", "4", "8"), ("timeout", "30", "10 seconds")]),
        ("workers 4 to 8 and timeout 30 to 10", [("workers", "4", "8"), ("timeout", "30", "10")]),
        ("momentum 0.9 with LR/10 (same step)", [("momentum", None, "0.9")]),
        ("lower the rate to 0.5 while keeping decay at 0.1, depth 8", [("rate", None, "0.5")]),
    ],
)
def test_a_plain_change_is_read(text, read):
    assert changes(text) == read


@pytest.mark.parametrize(
    "text",
    [
        "tie the embeddings on the exp022 model",
        "use sha256",
        "switch from SGD to LAMB",
        "move the check from client to server",
        "variant 9",
        "Row 8",
        "Rain: log target",
        "deepen the model from 6 to 7 layers",
        "shrink the 9-layer wide model from 6 to 5",
        "lower limit 5 -> 10",
        "remove warmup=0.1",
        "decrease BATCH by 5%",
        "decrease BATCH to 75% of the default",
        "head LR 2x",
        "cache the points -6.7%",
        "restrict pointers = 10,532 µs",
        "end time 14:30→15:00",
        "add warmup on the schedule with a floor, and weight decay 0.025",
        "enable gzip (120->95)",
        "inline the parser: 120->95ms",
    ],
)
def test_a_number_that_may_be_no_settings_value_gives_no_change(text):
    assert changes(text) == []


def test_a_description_is_read_against_what_its_run_kept():
    reading = read_changes("workers 6, gzip=1", settings={"worker": "8", "gzip": "1"})
    assert reading == ([("workers", "8", "6")], ["gzip"], True)
    assert wording_of("workers 6, gzip=1", [reading.changes[0]._asdict()], ["gzip"]) == "=- worker (. gzip"


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("halve the buffer", -1),
        ("a bigger buffer", 1),
        ("turn the buffer off", -1),
        ("buffer 900 -> 1k", 1),
        ("cut latency with a buffer of 4 -> 8", 1),
        ("raise zstd from -3 to -19", 1),
        ("buffer from 64 KiB to 1 MiB", 1),
        ("buffer 128 to 64 KiB", -1),
        ("timeout 5m -> 1h", 1),
        ("a tighter limit", -1),
        ("Don't use a buffer", -1),
        ("get rid of the cache", -1),
        ("double buffering", 0),
        ("buffer=64", 0),
        ('Increase PATTERN from "SSSL" to "LLLL"', 0),
        ("降低学习率", -1),
    ],
)
def test_the_direction_comes_from_the_values_or_else_the_verb(text, direction):
    assert [way for _, way in subjects_of(wording_of(text))] == [direction]


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("replace mutex with spinlock", ":. spinlock /! mutex"),
        ("spinlock instead of mutex", ":. spinlock /! mutex"),
        ("from mutex to spinlock", ":. spinlock /! mutex"),
        ("drop the retries", ":! retri"),
        ("drop the retries to 2", "=- retri"),
        ("retries 3 -> 0", "=! retri"),
        ("more workers and lower the timeout", ":+ worker :- timeout"),
        ("Rain: add dew point", ":* rain dew point"),
        ("lr=0.1 EMA", "=. lr :. ema"),
        ("dropout=0.2 after the ReLU", "=. dropout (. relu"),
        ("ReLU^2", ":. relu2"),
        (
            "Inline the parser (fewer calls): it rose. The cache was cold.",
            ":. inlin parser (. call rose cach cold",
        ),
    ],
)
def test_a_wording_holds_subjects_and_ways_but_no_values(text, wording):
    assert wording_of(text) == wording


def test_changes_that_the_text_does_not_name_join_its_wording_and_gist():
    made = [
        {"setting": "POOL", "before": "8", "after": "4"},
        {"setting": "codec", "before": "zip", "after": "lz4"},
    ]
    assert wording_of("a leaner server", made) == ":. leaner server =- pool =. codec lz4 /! zip"
    assert gist_of("a leaner server", made) == "a leaner server, decrease POOL, codec lz4"


@pytest.mark.parametrize(
    "names",
    [
        ("MATRIX_LR", "matrixLr", "matrix learning rate"),
        ("BETA_2", "beta2", "beta[2]"),
        ("batch size", "bsz"),
    ],
)
def test_one_setting_has_one_key_however_it_is_spelled(names):
    assert len({setting_key(name) for name in names}) == 1


@pytest.mark.parametrize("names", [("BETA_1", "BETA_2"), ("scores[4]", "scores[5]"), ("fp16", "fp32")])
def test_numbered_names_share_no_term(names):
    assert set(canonical_terms(names[0])).isdisjoint(canonical_terms(names[1]))


@given(st.text() | st.text("ab 09.,-^*/e=>()%kms:\n从到", max_size=40))
def test_any_text_can_be_read(text):
    made = [change._asdict() for change in read_changes(text, settings={}).changes]
    wording = wording_of(text, made)
    assert " ".join(f"{c.role}{c.way} {' '.join(c.terms)}" for c in clauses_of(wording)) == wording
    assert all(clause.terms for clause in clauses_of(wording))
