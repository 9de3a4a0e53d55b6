"""The routes, pages, admin actions and tools, each as far as the answers that it changes."""

import json

import pytest
from django.urls import reverse

from grants.models import AuditEntry
from kb.models import Campaign
from tests.cast import api_client, item
from tests.factories import TokenFactory
from tests.sync.tagging.conftest import BOLDER, DEEPER, imported, row, say, tags_of
from thermite.mcp import ideas as tools
from thermite.mcp.budget import MAX_ANSWER_BYTES, size

pytestmark = pytest.mark.usefixtures("night")

LM = "/v1/campaigns/lm"
HEAD = "loss\tstatus\tdescription\tidea\n1.0\tkeep\tbaseline\t\n"


def tallies(client, **asked):
    return {idea["key"]: idea["tally"]["tries"] for idea in client.get(f"{LM}/ideas", asked).json()["ideas"]}


def tried(client, q):
    return [one["id"] for one in client.get("/v1/kb/tried", {"q": q}).json()["items"]]


@pytest.fixture
def tagged(night):
    tries = [{"id": row(2), "ideas": ["lr-up"]}, {"id": row(3), "ideas": ["depth-up"]}]
    say(*tries, {"id": row(4), "ideas": ["lr-up"]}, ideas=[BOLDER, DEEPER], by="model")


def test_a_model_lists_tags_and_lists_again_until_none_remains(owner):
    first = owner.get(f"{LM}/untagged", {"limit": 2}).json()
    assert ([one["id"] for one in first["tries"]], first["remaining"]) == ([row(2), row(3)], 3)
    tries = [{"id": one["id"], "ideas": ["lr-up"]} for one in first["tries"]]
    assert owner.post(f"{LM}/tags", {"ideas": [BOLDER], "tries": tries}).json()["tries"] == 2

    second = owner.get(f"{LM}/untagged").json()
    assert (second["ideas"], second["remaining"], second["tries"][0]["outcome"]) == ([BOLDER], 1, "unclear")
    assert tallies(owner, q="higher LR") == {"lr-up": 2}
    assert sorted(tried(owner, "raise the learning rate")) == [row(2), row(3)]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"tries": [{"id": 1}]}, "give `ideas`"),
        ({"tries": [{"id": 2**70, "ideas": []}]}, "tries.0.id"),
        ({"tries": [{"id": 1, "ideas": []}] * 501}, "at most 500"),
        ({"ideas": [{"key": "a b", "name": "x"}]}, "ideas.0.key"),
        ({"ideas": [{"key": "a", "name": " \n"}]}, "empty"),
        ({"ideas": [{"key": "a", "name": "x", "merged": ["lr-up"]}]}, "merged"),
        ({"tags": []}, "tags"),
    ],
)
def test_a_bad_batch_is_refused_with_its_field(owner, body, problem):
    response = owner.post(f"{LM}/tags", body)
    assert (response.status_code, problem in response.json()["error"]) == (400, True)


def test_a_loop_tags_only_in_its_own_campaign_and_is_told_where_it_may_set_roles(owner):
    issued = TokenFactory(role="loop", campaign="lm")
    imported("mine", f"{HEAD}1.1\tdiscard\tprune the heads\t\n", token=issued.token.pk)
    imported("other", campaign="other")
    owner.put(f"{LM}/reads/other")
    loop = api_client(issued.secret)
    listed = loop.get(f"{LM}/untagged").json()["tries"]
    assert {one["run"]: one["may_set_role"] for one in listed} == {"night": False, "mine": True}
    assert loop.post(f"{LM}/tags", {"tries": [{"id": row(2, "mine"), "ideas": [], "role": "note"}]}).data[
        "tries"
    ]
    theirs = {"tries": [{"id": row(2, "other"), "ideas": []}]}
    assert [loop.post(f"/v1/campaigns/{name}/tags", theirs).status_code for name in ("other", "lm")] == [
        403,
        404,
    ]


def test_ideas_that_nobody_saved_can_be_used_renamed_and_merged(owner):
    rows = "1.1\tdiscard\tMATRIX_LR 0.04 -> 0.06\t\n1.2\tdiscard\tgo wide\tWiden the MLP\n"
    imported("named", HEAD + rows)
    assert tallies(owner) == {"matrix-lr-up": 1, "widen-the-mlp": 1}
    say({"id": row(2), "ideas": ["matrix-lr-up"]})
    assert owner.patch(f"{LM}/ideas/widen-the-mlp", {"name": "a wider MLP"}).status_code == 200
    assert tallies(owner) == {"matrix-lr-up": 2, "widen-the-mlp": 1}
    owner.post(f"{LM}/ideas/matrix-lr-up/merge", {"into": "A wider MLP"})
    assert tallies(owner) == {"widen-the-mlp": 3}


@pytest.mark.usefixtures("tagged")
def test_a_merge_rewrites_no_tag_and_a_split_takes_it_back(owner):
    say({"id": row(4), "ideas": ["lr-up"], "outcome": "regress", "quote": "worse"}, by="model")
    owner.post(f"{LM}/ideas/depth-up/merge", {"into": "lr-up"})
    assert (tallies(owner), tags_of(3)["ideas"]) == ({"lr-up": 3}, ["depth-up"])
    owner.post(f"{LM}/ideas/lr-up/split", {"name": "change the blocks", "tries": [row(3), row(4)]})
    assert (tallies(owner), tags_of(4)["outcome"]) == ({"change-the-blocks": 2, "lr-up": 1}, "regress")


@pytest.mark.usefixtures("tagged")
@pytest.mark.parametrize(
    ("method", "route", "body", "status"),
    [
        ("patch", "ideas/none", {"name": "x"}, 404),
        ("patch", "ideas/lr-up", {"name": "Add layers"}, 409),
        ("post", "ideas/lr-up/merge", {"into": "higher LR"}, 400),
        ("post", "ideas/lr-up/split", {"name": "x", "tries": [1]}, 400),
        ("delete", "taggers?by=nobody", {}, 404),
        ("patch", "evidence", {"noise": -1}, 400),
        ("patch", "evidence", {"evaluation": ["!"]}, 400),
    ],
)
def test_a_mistaken_change_is_refused(owner, method, route, body, status):
    before = Campaign.objects.require("lm").guide
    assert getattr(owner, method)(f"{LM}/{route}", body).status_code == status
    assert Campaign.objects.require("lm").guide == before


def test_the_owners_noise_weighs_the_tries_until_it_is_taken_back(owner, ui):
    def strength():
        return owner.get("/v1/kb/tried", {"q": "take bolder steps"}).json()["items"][0]["strength"]

    assert owner.patch(f"{LM}/evidence", {"noise": 0.5}).json() == {"noise": 0.5, "evaluation": None}
    assert strength() == "within_noise"
    ui.post(reverse("set-evidence", args=["lm"]), {"noise": "0", "evaluation": "judge/\r\n\r\nscore.py"})
    assert owner.get(f"{LM}/evidence").json() == {"noise": 0, "evaluation": ["judge/", "score.py"]}
    assert strength() == "clear"
    assert owner.patch(f"{LM}/evidence", {"noise": None}).json()["evaluation"] == ["judge/", "score.py"]
    assert strength() == "unknown"
    assert AuditEntry.objects.filter(action="evidence_set").count() == 3


@pytest.mark.usefixtures("tagged")
def test_not_this_idea_is_one_click_on_tried_and_sticks(owner, ui):
    question, judge = "raise the learning rate", reverse("judge", args=[row(4)])
    assert judge in ui.get(reverse("tried"), {"q": question}).text
    ui.post(judge, {"denied": question})
    say({"id": row(4), "ideas": ["lr-up"]}, by="model")
    assert tried(owner, question) == tried(owner, "higher LR") == [row(2)]
    ui.post(reverse("retag", args=[row(4)]), {"ideas": question})
    assert row(4) in tried(owner, question)


def test_a_suspect_win_is_cleared_or_retracted_with_one_click(ui):
    imported("cheat", f"{HEAD}0\tkeep\tcache the answers\t\n")
    pk = row(2, "cheat")
    page = reverse("item", args=[pk])
    assert "Clear it" in ui.get(page).text
    assert "Clear it" not in ui.post(reverse("judge", args=[pk]), {"cleared": "true"}, follow=True).text
    assert "Retract it" in ui.post(reverse("judge", args=[pk]), {"cleared": "false"}, follow=True).text
    ui.post(reverse("retract-item", args=[pk]), {"why": "A suspect win"})
    assert item("attempt", "a-2", "cheat").retracted


@pytest.mark.usefixtures("tagged")
def test_the_owner_mends_on_the_pages(owner, ui):
    def send(route, *arguments, **fields):
        return ui.post(reverse(route, args=arguments), fields, follow=True).text

    assert "&lt;b&gt;gate" in send("retag", row(4), ideas=["Add layers", "<b>gate it", ""])
    assert tallies(owner) == {"depth-up": 2, "lr-up": 1, "b-gate-it": 1}
    assert "exactly as" in send("retag", row(4), ideas="ReLU²", outcome="won", quote="much better")
    send(
        "change-idea",
        "lm",
        idea="b-gate-it",
        name="gate the MLP",
        also="SwiGLU\r\nGLU",
        opposite="add layers",
    )
    assert "SwiGLU" in ui.get(reverse("idea", args=["lm", "b-gate-it"])).text
    send("split-idea", "lm", idea="depth-up", name="swiglu", tries=[row(4)])
    send("merge-ideas", "lm", idea="depth-up", into="raise the learning rate")
    assert tallies(owner) == {"lr-up": 2, "b-gate-it": 1}
    assert "2 tries are not tagged" in send("undo-tagger", "lm", by="owner:api/model")


@pytest.mark.usefixtures("tagged")
def test_the_owner_mends_in_the_admin(owner, ui):
    def act(model, action, pk, **fields):
        chosen = {"action": action, "_selected_action": [pk]}
        assert ui.post(reverse(f"admin:kb_{model}_changelist"), chosen).status_code == 200
        ui.post(reverse(f"admin:kb_{model}_changelist"), {**chosen, "confirmed": "1", **fields})

    campaign = Campaign.objects.require("lm").pk
    act("storedtry", "retag", row(2), ideas="add layers\ngo bold")
    act("storedtry", "split_idea", row(4), idea="lr-up", name="gate it")
    act("campaign", "rename_idea", campaign, idea="go bold", name="be bold")
    act("campaign", "merge_ideas", campaign, idea="lr-up", into="be bold")
    act("campaign", "undo_tagger", campaign, by="owner:api/model")
    assert tallies(owner) == {"depth-up": 1, "go-bold": 1, "gate-it": 1}


def test_the_tools_fit_an_answer_however_many_ideas_and_tries_there_are():
    access = TokenFactory(role="loop", campaign="lm").token.access("mcp")
    imported("long", HEAD + "".join(f"1.1\tdiscard\t{'word ' * 60}{chr(0x4E00 + n)}\t\n" for n in range(60)))
    many = [{"key": f"idea-{n}", "name": f"the idea with the number {n}"} for n in range(500)]
    given = tools.TagArguments(ideas=many, tries=[{"id": row(2), "ideas": ["idea-499"]}])
    assert tools.kb_tag(given, access)["tries"] == 1

    untagged = tools.kb_untagged(tools.UntaggedArguments(limit=500), access)
    listed = tools.kb_ideas(tools.IdeasArguments(), access)

    assert max(size(untagged), size(listed)) <= MAX_ANSWER_BYTES
    assert untagged["ideas"][0]["key"] == listed["ideas"][0]["key"] == "idea-499"
    assert (untagged["remaining"], bool(untagged["tries"]), listed["more"]) == (62, True, True)
    assert "kb_ideas" in json.dumps(untagged["read_on"])
