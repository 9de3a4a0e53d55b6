from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.thermite.workspace.notes import note
from thermite.workspace.head import MAX_HEAD, Unreadable, parse_note
from thermite.workspace.rules import check_head


def field(name, written):
    return dict(parse_note(note(**{name: written})).fields)[name]


@pytest.mark.parametrize(
    "summary",
    [
        "Shipping: who may, and when",
        "Why build #12 failed # twice",
        "#1 cause of outages",
        "2024-03-05",
        "null",
        "1e-3",
        '"Fast" builds are "slow"',
        "[draft] The queue [v2]",
        "*Never* on Fridays & {holidays}",
        "> 90% of builds pass",
        "- and + in diffs",
        "部署の手順",
    ],
)
def test_a_plain_summary_is_read_as_typed(summary):
    assert field("summary", summary) == summary


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("summary", r'"Say \"go\": caf\u00e9"  # why', 'Say "go": café'),
        ("summary", "'It''s: #1'", "It's: #1"),
        ("summary", r'"In C:\Users"', r"In C:\Users"),
        ("summary", ">-\n  One long\n  line", "One long line"),
        ("summary", "One long\n  line\n# a remark", "One long line"),
        ("summary", "\n  On the next line", "On the next line"),
        ("tags", "[no, 007, 1e-3, null]", ["no", "007", "1e-3", "null"]),
        ("tags", "[\"a\", 'b' ,c,]  # three", ["a", "b", "c"]),
        ("tags", "[\n  a,  # first\n  b  # last\n]", ["a", "b"]),
        ("tags", "[#a, #b]", ["#a", "#b"]),
        ("tags", "\n  - no\n  # a remark\n\n  - '007'  # bond", ["no", "007"]),
        ("tags", " # subjects\n- a\n-\tb", ["a", "b"]),
        ("sources", "[<user>, http://a.example:80/b#c]", ["<user>", "http://a.example:80/b#c"]),
        ("sources", "[https://a.example/?i[]=1,2&b=3, x.md]", ["https://a.example/?i[]=1,2&b=3", "x.md"]),
        ("sources", "[Bob's plan.md, 'a, b.md']", ["Bob's plan.md", "a, b.md"]),
        ("sources", "\n- <user>\n- https://a.example/?q=a,b#c", ["<user>", "https://a.example/?q=a,b#c"]),
        ("updated", "'2024-03-05'", "2024-03-05"),
        ("updated", "2024-03-05 # after the move", "2024-03-05"),
    ],
)
def test_the_ways_to_write_a_value_read_right(name, written, expected):
    assert field(name, written) == expected


def test_a_rule_in_the_body_is_not_the_end_of_the_head():
    assert parse_note(note(body="a\n\n---\nstatus: b")).body == "a\n\n---\nstatus: b\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "no head"),
        ("# Title\n" + note(), "no head"),
        ("---\nsummary: a\n\nThe body", "never closed"),
        ("---\nsummary: a\nThe body\n---\n", "line 3 is not a field"),
        (note(tags="[a, b"), "malformed"),
        (note(tags="[a, b] c"), "malformed"),
        (note(tags="[" * 7000 + "]" * 7000), "nested"),
        (note(tags="\n  - - a"), "no nesting"),
        (note(tags="{a: b}"), "no nesting"),
        (note(a="&a [x, x]", b="&b [*a, *a]"), "anchor or alias"),
        (note(tags="[*a, *a, *a]"), "anchor or alias"),
        (note(summary="x" * MAX_HEAD), "at most 16,000 characters"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_no_head_is_refused_with_the_reason(text, why):
    with pytest.raises(Unreadable, match=why):
        parse_note(text)


PIECES = [
    *"[]{},:#&*!|>-?'\"\\ \t\n\x00\x85é",
    "\n  ",
    "\n- ",
    "\n---\n",
    "\ntags: ",
    "a",
    "http://a?",
    "%00",
]


@settings(max_examples=600)
@given(
    st.sampled_from(["summary", "tags", "sources", "updated"]),
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(),
)
def test_any_head_is_either_refused_or_checked_in_single_lines(name, written):
    with suppress(Unreadable):
        for message in check_head(parse_note(note(**{name: written})).fields, instance=Path("/instance")):
            assert message.isprintable()


# A lone dash is left out: at the start of a wrapped line, it is read as an unevenly indented list item.
WORD = st.text("ab0:#,'\"\\[]{}&*?|>-é%", min_size=1, max_size=9).filter(lambda word: word != "-")
WORDS = st.lists(WORD, min_size=1, max_size=9)


@settings(max_examples=300)
@given(WORDS.map(" ".join), st.lists(WORDS.map(" ".join), max_size=4), st.booleans(), st.booleans())
def test_what_a_yaml_library_writes_is_read_back(summary, sources, block, unicode):
    fields = {"summary": summary, "sources": sources}
    head = yaml.safe_dump(
        fields, default_flow_style=False if block else None, allow_unicode=unicode, width=40
    )
    assert dict(parse_note(f"---\n{head}---\n").fields) == fields
