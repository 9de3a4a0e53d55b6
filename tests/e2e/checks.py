"""What must hold between a control and its rigs once they have settled."""

import json

from tests.e2e.control import wait_for
from thermite.rig.harness.item_files import content_of, file_of


def events_at(client, path):
    events = []
    while page := client.get(path, after=len(events))["events"]:
        events += page
    return events


def items_of(control, **filters):
    items, page = [], {"next": 0, "more": True}
    while page["more"]:
        page = control.owner.get("/v1/kb/items", after=page["next"], limit=1000, **filters)
        items += page["items"]
    return items


def wait_until_control_has_the_ledger(control, rig):
    own = events_at(rig.harness, "/v1/events")
    path = f"/v1/rigs/{rig.name}/events"
    wait_for(lambda: control.owner.get(path, after=len(own) - 1)["events"], f"the events of {rig.name}")
    rig.wait_until_reported()  # events show before their items do, and control answers only after both
    assert events_at(control.owner, path) == own


def wait_until_folder_holds(rig, run, items):
    """The run's knowledge/ has exactly the files of `items`, but for its own."""
    expected = {
        file_of(item): content_of(item) for item in items if (item["rig"], item["run"]) != (rig.name, run)
    }
    assert expected

    def settled():
        return set(rig.files(run)) == set(expected) and all(
            (rig.knowledge(run) / name).read_bytes() == content for name, content in expected.items()
        )

    wait_for(settled, f"the folder of {run} on {rig.name}")


def assert_verified(control):
    assert json.loads(control.cli("manage", "kb_verify", "--json", check=False).stdout)["differences"] == []
