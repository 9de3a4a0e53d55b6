"""`thermite import --with`, with a scripted model."""

import re

import pytest

from kb.models import Item
from kb.protocol.errors import Conflict, Refusal
from tests.sync.imports.test_action import imported
from tests.sync.imports.test_misjudged import FILES
from thermite.agents import reading

pytestmark = pytest.mark.django_db

DIARY = "Monday\nI tried width {0}, and the loss came to 0.{0}0.\nThat was nice, so it stays.\n\n"


def diary(*widths):
    return "".join(DIARY.format(width).replace("Monday", f"Day {width}") for width in widths)


def read_diary(prompt):
    part = prompt.partition("The part:")[2]
    rows = [
        {"first_line": int(line) - 1, "last_line": int(line), "title": f"width {width}", "verdict": "unclear"}
        | {"metric": "loss", "value": float(f"0.{width}")}
        for line, width in re.findall(r"(\d+)\| I tried width (\d+)", part)
    ]
    for row in rows:
        if f"{row['last_line'] + 1}| That was nice" in part:
            row |= {"last_line": row["last_line"] + 1, "verdict": "keep", "quote": "so it stays"}
    return {"rows": rows}


@pytest.fixture
def model(monkeypatch, tmp_path):
    class Model:
        answer = staticmethod(read_diary)

        def __init__(self):
            self.parts = []

        def ask(self, agent, prompt, *, schema):
            self.parts.append(prompt.partition("The part:")[2])
            return self.answer(prompt)

        def imports(self, text, **options):
            content = reading.read_by_agent(
                tmp_path / "diary.txt", text.encode(), agent="scripted", tell=print
            )
            return imported(content.decode(), "diary.txt", origin="here", **options)

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(reading, "ask_for_json", (scripted := Model()).ask)
    return scripted


def stored():
    return list(
        Item.objects.in_use().filter(kind="experiment").order_by("pk").values_list("title", "outcome")
    )


def test_the_preview_shows_each_row_beside_its_source_and_the_import_asks_no_more(model):
    preview = model.imports(diary(9, 8), dry_run=True).preview
    assert (preview[1]["value"], preview[1]["source"][:32]) == (0.8, "lines 5-7: Day 8 I tried width 8")
    assert (model.imports(diary(9, 8)).added, len(model.parts)) == (2, 1)


@pytest.mark.parametrize(
    ("lie", "outcome", "value"),
    [({"value": "0.7"}, "won", None), ({"value": "-0.8"}, "won", None), ({"quote": "a win"}, "unclear", 0.8)],
)
def test_what_is_not_in_a_rows_own_lines_is_refused(model, lie, outcome, value):
    rows = read_diary("The part:2| I tried width 7\n3| That was nice\n6| I tried width 8\n7| That was nice")[
        "rows"
    ]
    model.answer = lambda prompt: {"rows": [rows[0], rows[1] | lie]}
    result = model.imports(diary(7, 8) + "It was a win.", dry_run=True)
    assert (result.preview[1]["outcome"], result.preview[1]["value"]) == (outcome, value)
    assert re.match(r"line 5: the agent's .* is refused", result.warnings[0])


def test_a_long_file_goes_in_parts_and_no_row_is_cut_or_doubled(model, monkeypatch):
    monkeypatch.setattr(reading, "PART_CHARACTERS", 180)
    model.imports(diary(9, 8, 7, 6, 5))
    assert (stored(), len(model.parts) > 2) == ([(f"width {n}", "won") for n in (9, 8, 7, 6, 5)], True)


@pytest.mark.parametrize("grown", [(9, 8, 7, 6), (6, 9, 8, 7)])
def test_importing_again_reads_only_what_is_new(model, grown):
    model.imports(diary(9, 8, 7))
    model.imports(diary(*grown))
    assert [title for title, _ in stored()] == ["width 9", "width 8", "width 7", "width 6"]
    assert not re.search("width [98]", "".join(model.parts[1:]))


def test_a_verdict_that_is_written_later_reaches_its_row(model):
    model.imports(diary(9, 8).removesuffix("That was nice, so it stays.\n\n"))
    model.imports(diary(9, 8))
    assert stored() == [("width 9", "won"), ("width 8", "won")]


@pytest.mark.parametrize(
    "rows", [[{"title": "a"}], [{"title": "a", "verdict": "ran", "first_line": 1, "last_line": 99}]]
)
def test_an_answer_that_does_not_fit_is_asked_for_again_and_then_refused(model, rows):
    model.answer = lambda prompt: {"rows": rows}
    with pytest.raises(Refusal, match="does not fit"):
        model.imports(diary(9))
    assert ["was refused" in part for part in model.parts] == [False, True]


def test_rules_and_an_agent_take_each_others_place_only_when_asked(model):
    text = (FILES / "one-line-runs.md").read_text()
    said = [
        ("keep", "+3.0%"),
        ("discard", "worse"),
        ("keep", "kept"),
        ("discard", "within noise"),
        ("keep", "+1.5%"),
    ]
    rows = [
        {
            "first_line": n + 4,
            "last_line": n + 4,
            "id": f"Run {n}",
            "title": f"try {n}",
            "verdict": verdict,
            "quote": quote,
        }
        for n, (verdict, quote) in enumerate(said, 1)
    ]
    model.answer = lambda prompt: {"rows": rows}
    imported(text, "diary.txt", origin="here")
    with pytest.raises(Conflict, match="was read without an agent: use --replace"):
        model.imports(text)
    model.imports(text, replace=True)
    assert [outcome for _, outcome in stored()] == ["won", "neutral", "won", "neutral", "won"]
    with pytest.raises(Conflict, match="was read by an agent"):
        imported(text, "diary.txt", origin="here")
