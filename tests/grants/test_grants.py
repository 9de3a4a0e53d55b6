import pytest

from grants.models import Grant
from tests.cast import created


@pytest.fixture
def campaigns(rig):
    rig.report(created("a-1", "a"), created("b-1", "b"))


def test_a_grant_and_its_removal_say_what_changed_and_are_audited(owner, campaigns):
    said = [call("/v1/campaigns/a/reads/b").json()["said"] for call in (owner.put, owner.put, owner.delete)]

    assert said == [
        "a’s agents may now read b’s folder. Runs at work get it at their next sync.",
        "a reads b already.",
        "a’s agents no longer read b’s folder. Runs at work drop it at their next sync.",
    ]
    entries = owner.get("/v1/audit", {"limit": 2}).json()["entries"]
    assert [(entry["action"], entry["actor"], entry["details"]) for entry in entries] == [
        (action, "owner:api", {"campaign": "a", "reads": "b"}) for action in ("kb_revoke", "kb_grant")
    ]


@pytest.mark.parametrize(
    ("method", "path", "status", "error"),
    [
        ("put", "a/reads/a", 400, "a campaign always reads its own folder: name another campaign"),
        ("put", "a/reads/nope", 404, "no campaign nope"),
        ("put", "nope/reads/a", 404, "no campaign nope"),
        ("put", "a/reads/%00", 404, "no campaign \ufffd"),
        ("delete", "a/reads/b", 404, "a does not read b"),
    ],
)
def test_refusals(owner, campaigns, method, path, status, error):
    response = getattr(owner, method)(f"/v1/campaigns/{path}")

    assert (response.status_code, response.json()) == (status, {"error": error})
    assert not Grant.objects.exists()


def test_control_knows_a_campaign_that_was_reported_saved_or_assigned(owner, rig, campaigns):
    owner.post("/v1/campaigns", {"campaign": "saved", "mode": "goal"})
    rig.assign("r", "assigned")
    rig.report(created("r", "reported"))

    for known in ("saved", "assigned", "reported", "b"):
        assert owner.put(f"/v1/campaigns/a/reads/{known}").status_code == 200


def test_folders_show_their_counts_and_readers(owner, rig, example_run):
    rig.report(created("g-1", "goals", mode="goal"))
    owner.put("/v1/campaigns/goals/reads/sum-speed")

    goals, speed = owner.get("/v1/kb/folders").json()["folders"]

    assert (goals["mode"], goals["reads"], goals["read_by"]) == ("goal", ["sum-speed"], [])
    assert speed == {
        "campaign": "sum-speed",
        "counts": {"run": 1, "trial": 2, "note": 4, "experiment": 4, "attempt": 2, "doc": 1, "source": 1}
        | {"claim": 2, "hypothesis": 2, "finding": 1, "report": 2},
        "journal": 2,
        "items": 22,
        "runs": 1,
        "updated_at": "2026-10-20T08:33:00.000Z",
        "read_by": ["goals"],
        "reads": [],
        "mode": "hill_climb",
    }
