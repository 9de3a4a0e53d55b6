from briefings.models import McpServer
from kb.models import Campaign
from tests.pages import words

SERVERS = "/ui/settings/providers/mcp-servers"


def test_a_campaign_is_saved_and_then_its_next_version(ui):
    ui.post(SERVERS, {"name": "wiki", "url": "https://wiki.example.org/mcp"})
    fields = {"name": "sort", "mode": "goal", "goal": "Sort\r\nfaster", "server-wiki": ["worker", "panel"]}
    assert "Saved sort, version 1." in words(ui.post("/ui/new-campaign", fields, follow=True))

    form = ui.get("/ui/campaigns/sort/edit").context["form"]
    assert (form["goal"].value(), form["server-wiki"].value()) == ("Sort\nfaster", ["worker", "panel"])
    ui.post("/ui/campaigns/sort/edit", {"name": "renamed", "mode": "research"})
    assert Campaign.objects.get().newest_version().contract() == {
        "campaign": "sort",
        "version": 2,
        "mode": "research",
    }


def test_a_bad_name_is_explained_and_the_goal_is_not_lost(ui):
    said = words(ui.post("/ui/new-campaign", {"name": "My Campaign", "mode": "goal", "goal": "Keep this"}))
    assert "A name is up to 64 of a-z" in said
    assert "Keep this" in said
    assert not Campaign.objects.exists()


def test_a_servers_secret_is_never_shown_again(ui):
    refused = ui.post(SERVERS, {"name": "wiki", "url": "ftp://example.org", "secret": "Bearer hush"})
    assert "Must be an http or https address." in words(refused)
    assert "Enter it again" in words(refused)
    added = ui.post(
        SERVERS, {"name": "wiki", "url": "https://example.org", "secret": "Bearer hush"}, follow=True
    )
    assert "secret header Authorization" in words(added)
    assert "hush" not in refused.text + added.text

    ui.post(f"{SERVERS}/wiki/remove")
    assert not McpServer.objects.exists()


def test_a_version_saved_in_another_tab_is_not_replaced_unasked(ui):
    ui.post("/ui/new-campaign", {"name": "sort", "mode": "goal"})
    for goal in ("From one tab", "From another"):
        said = words(ui.post("/ui/campaigns/sort/edit", {"mode": "goal", "goal": goal, "after": 1}))
    assert "Version 2 was saved meanwhile" in said
    assert "From another" in said
    assert Campaign.objects.get().newest_version().goal == "From one tab"


def test_a_new_server_with_a_removed_ones_name_reaches_no_agent(ui, rig):
    wiki = {"name": "wiki", "url": "https://wiki.example.org/mcp"}
    ui.post(SERVERS, wiki)
    ui.post("/ui/new-campaign", {"name": "sort", "mode": "goal", "server-wiki": ["worker"]})
    ui.post(f"{SERVERS}/wiki/remove")
    ui.post(SERVERS, wiki)
    ui.post("/ui/campaigns/sort", {"rig": "rig-c", "agents": "on"})

    assert "wiki" not in str(rig.pending()[0]["envelope"]["payload"])
    assert rig.client.get("/v1/rigs/rig-c/mcp-servers").json() == {"servers": []}
