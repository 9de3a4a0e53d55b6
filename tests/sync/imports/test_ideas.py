import pytest

from tests.sync.imports.logs import read


def ideas_in(text, name="ideas.md"):
    return read(text, name=name).ideas


@pytest.mark.parametrize(
    ("heading", "state"),
    [
        ("## Quick wins", "open"),
        ("## Next", "open"),
        ("## Not tried yet", "open"),
        ("## Ways to avoid allocation", "open"),
        ("# Ideas and dead ends", "open"),
        ("## DEAD ENDS", "dead_ends"),
        ("## Tried and failed", "dead_ends"),
        ("## What didn't work\n### Memory", "dead_ends"),
        ("**Rejected:**", "dead_ends"),
        ("## Dead ends\n## Memory", "open"),
        ("## Done", "done"),
    ],
)
def test_the_nearest_telling_heading_gives_the_state(heading, state):
    assert [idea.state for idea in ideas_in(f"{heading}\n\n- pool the buffers\n")] == [state]


def test_an_idea_has_a_title_and_keeps_the_rest():
    bold, plain = ideas_in(
        "1. **Pool buffers**: saves\n   copies\n   - risky\n2. Try SIMD: maybe\n   - on ARM\n"
    )
    assert (bold.title, bold.details) == ("Pool buffers", "saves\ncopies\n- risky")
    assert (plain.title, plain.details) == ("Try SIMD: maybe", "- on ARM")


def test_a_dead_end_says_why():
    ideas = ideas_in("## Dead ends\n- Threads: lock contention\n- Mmap — no gain\n- Prayer\n")
    assert [(idea.title, idea.why) for idea in ideas] == [
        ("Threads", "lock contention"),
        ("Mmap", "no gain"),
        ("Prayer", "Dead ends"),
    ]


def test_ticks_and_strikes_close_an_idea():
    ideas = ideas_in("- [ ] pool\n- [x] inline\n- ~~threads~~ slower\n", name="ideas.txt")
    assert [(idea.title, idea.state) for idea in ideas] == [
        ("pool", "open"),
        ("inline", "done"),
        ("threads", "dead_ends"),
    ]


def test_without_a_list_each_heading_is_an_idea():
    ideas = ideas_in("# Ideas\n## Pool buffers\nSaves copies.\n## Dead ends\n### Threads\nContention.\n")
    assert [(idea.title, idea.details, idea.state) for idea in ideas] == [
        ("Pool buffers", "Saves copies.", "open"),
        ("Threads", "Contention.", "dead_ends"),
    ]


def test_a_table_of_figures_does_not_hide_the_ideas():
    text = "| change | ms |\n|---|---|\n| cache | 12 |\n\n- pool\n"
    assert [idea.title for idea in ideas_in(text)] == ["pool"]


def test_text_outside_the_lists_is_kept_as_a_document():
    log = read("Some thoughts.\n\n- pool\n\n```\n- not an idea\n```\n", name="ideas.md")
    assert (len(log.ideas), log.warnings) == (
        1,
        ["lines 1, 6: text that is no experiment starts here: it is kept as a document"],
    )


@pytest.mark.parametrize(
    "heading", ["## Current Leaderboard", "# Leaderboard\n### Top runs", "## Final scoreboard"]
)
def test_a_leaderboard_at_the_end_holds_no_ideas(heading):
    log = read(
        f"# Ideas\n## To try\n- pool\n{heading}\n1. wider head: 0.91\n2. baseline: 0.88\n", name="ideas.md"
    )
    assert ([idea.title for idea in log.ideas], "wider head" in log.sheet.document) == (["pool"], True)
