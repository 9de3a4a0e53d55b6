import pytest
from hypothesis import given
from hypothesis import strategies as st

from kb.changes.moves import MAX_MOVES, read_idea


def head(text):
    return [move for move in read_idea(text) if not move.aside]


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
        "pool_size=16 (slower than pool_size=8)",
        "pool_size=16 (1.9 vs size=8=1.7)",
        "Experiment 12: a larger pool size 8 to 16, because requests queue",
    ],
)
def test_one_change_is_read_the_same_however_it_is_written(text):
    (move,) = head(text)
    assert (move.terms, move.direction, move.before, move.after) == (("pool", "size"), 1, 8, 16)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("4e-2", 0.04),
        (".04", 0.04),
        ("4%", 0.04),
        ("1/25", 0.04),
        ("40ms", 0.04),
        ("16,000", 16e3),
        ("16K", 16e3),
    ],
)
def test_a_number_counts_by_its_value(written, value):
    assert head(f"delay to {written}")[0].after == pytest.approx(value)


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
        ("timeout 2 minutes -> 90 seconds", -1),
        ("timeout 5m -> 1h", 1),
        ("raise the limit from 8ft to 3yd", 1),
        ("zstd from level 9 to level 3", -1),
        ("level 19 instead of level 3", 1),
        ("Don't use a buffer", -1),
        ("Stop sorting the keys", -1),
        ("buffer=64", 0),
        ("降低学习率", -1),
        ("学习率从0.01调到0.1", 1),
    ],
)
def test_the_direction_comes_from_the_values_or_else_the_verb(text, direction):
    assert head(text)[0].direction == direction


def test_removing_sets_to_nothing_but_dropping_to_a_value_does_not():
    assert head("drop the retries")[0].after == 0
    assert head("drop the retries to 2")[0].after == 2


@pytest.mark.parametrize(
    "text",
    [
        "workers 4->8, timeout 30->10",
        "workers=8 timeout=10",
        "workers 4->8 timeout 30->10 seconds",
        "more workers and lower the timeout",
        "workers 4 to 8 + timeout 30 to 10",
    ],
)
def test_each_setting_of_a_description_is_a_move(text):
    assert [move.terms for move in head(text)] == [("worker",), ("timeout",)]


def test_a_list_of_values_moves_only_those_that_changed():
    (move,) = head("queue limits (1, 5)->(1, 8)")
    assert (move.terms, move.before, move.after) == (("queue", "limit2"), 5, 8)


@pytest.mark.parametrize(
    "text",
    ["replace mutex with spinlock", "spinlock instead of mutex", "mutex->spinlock", "from mutex to spinlock"],
)
def test_what_is_replaced_is_given_up(text):
    assert head(text)[0].given_up == {"mutex"}


def test_a_measurement_after_a_description_is_not_its_direction():
    assert head("enable gzip (120->95)")[0].direction == 1
    assert head("inline the parser: 120->95ms")[0].direction == 0


def test_commentary_is_an_aside():
    idea = read_idea("Inline the parser (fewer calls): latency rose. The cache was cold.")
    assert [move.aside for move in idea] == [False, True, True, True]


@given(st.text() | st.text("ab 09.,-^*/e=>()%kms:\n从到", max_size=40))
def test_any_text_can_be_read(text):
    idea = read_idea(text)
    assert len(idea) <= MAX_MOVES
    assert all(move.terms for move in idea)
    assert not idea or not idea[0].aside
