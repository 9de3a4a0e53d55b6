import json
from pathlib import Path

import pytest

from kb.protocol.errors import Conflict, NotFound, Refusal
from tests.e2e.control import Control
from tests.thermite.workspace.notes import write
from thermite.workspace import read_workspace, validate
from thermite.workspace.adoption import adopt

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

EVENTS = Path(__file__).parents[2] / "example" / "events.jsonl"
TAGS = ["loops", "no", "007"]


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("adoption") / "control") as running:
        running.enrol("rig-c").report(*map(json.loads, EVENTS.read_text().splitlines()))
        yield running


@pytest.fixture(scope="module")
def items(control):
    return control.owner.get("/v1/kb/items", limit=100)["items"]


def test_every_kind_of_item_becomes_a_valid_note(instance, control, items):
    for item in items:
        adopt(instance=instance, client=control.owner, item=str(item["id"]), name=str(item["id"]), tags=TAGS)
    workspace = read_workspace(instance=instance)
    assert validate(workspace=workspace) == []
    notes = {note.name: note for note in workspace.notes}
    assert len(notes) > 10
    for item in items:
        note = notes[f"{item['id']}.md"]
        assert note.summary == " ".join(item["title"].split())
        assert (note.tags, note.sources) == (TAGS, [f"{control.url}/ui/items/{item['id']}"])
        assert item["body"].strip() in note.body
        assert (item["result"] or "") in note.body


@pytest.mark.parametrize("tags", [["loops,no,007"], TAGS])
def test_the_command_takes_an_address_and_tags_either_way(instance, control, items, tags):
    address = f"{control.url}/ui/items/{items[0]['id']}"
    control.cli("workspace", "adopt", f"{address}?q=a", "--as", "a.md", "--tags", *tags, "--dir", instance)
    (note,) = read_workspace(instance=instance).notes
    assert (note.name, note.tags, note.sources) == ("a.md", TAGS, [address])


def test_a_note_is_never_overwritten(instance, control, items):
    file = write(instance, "a.md", "mine")
    with pytest.raises(Conflict, match="already exists"):
        adopt(instance=instance, client=control.owner, item=str(items[0]["id"]), name="a", tags=TAGS)
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"name": "../outside"}, "lowercase and hyphenated"),
        ({"name": "common"}, "handed to every session"),
        ({"tags": ["a", "b"]}, "at least three"),
        ({"item": "1/../../folders"}, "is not an item"),
        ({"item": "{control}/another/ui/items/1"}, "set CONTROL_URL"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(instance, control, items, change, why):
    arguments = {"item": str(items[0]["id"]), "name": "a", "tags": TAGS} | change
    arguments["item"] = arguments["item"].format(control=control.url)
    with pytest.raises(Refusal, match=why):
        adopt(instance=instance, client=control.owner, **arguments)
    assert list(instance.rglob("*.md")) == []


def test_an_unknown_item_writes_nothing(instance, control):
    with pytest.raises(Refusal) as refused:
        adopt(instance=instance, client=control.owner, item="999999", name="a", tags=TAGS)
    assert refused.value.status == NotFound.status
    assert list(instance.rglob("*.md")) == []
