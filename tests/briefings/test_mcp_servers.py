import pytest
from django.core import serializers

from briefings.models import McpServer
from grants.models import AuditEntry
from tests.cast import created, event

WIKI = {"name": "wiki", "url": "https://wiki.example.org/mcp", "secret": "Bearer hush-hush"}


def received(rig):
    return rig.client.get(f"/v1/rigs/{rig.name}/mcp-servers").json()["servers"]


@pytest.fixture
def wiki(owner):
    added = owner.post("/v1/mcp-servers", WIKI)
    owner.post("/v1/mcp-servers", {"name": "unnamed", "url": "http://notes.example.org"})
    owner.post(
        "/v1/campaigns",
        {"campaign": "c", "mode": "goal", "mcp_servers": [{"name": "wiki", "agents": ["worker"]}]},
    )
    return added


def test_the_secret_is_encrypted_and_never_shown_again(owner, wiki):
    stored = serializers.serialize("json", [*McpServer.objects.all(), *AuditEntry.objects.all()])

    assert wiki.status_code == 201
    assert "hush" not in wiki.text + owner.get("/v1/mcp-servers").text + stored


def test_a_rig_receives_only_the_servers_that_its_runs_name_while_they_last(rig, other_rig, wiki):
    rig.start("r", "c")
    other_rig.report(created("r", "c"))

    [server] = received(rig)
    assert (server["name"], server["headers"], server["agents"]) == (
        "wiki",
        {"Authorization": "Bearer hush-hush"},
        ["worker"],
    )
    assert received(other_rig) == []
    rig.report(event("run_status", "r", status="closed"))
    assert received(rig) == []


def test_a_campaign_names_only_servers_that_were_added(owner):
    response = owner.post("/v1/campaigns", {"campaign": "c", "mode": "goal", "mcp_servers": ["nope"]})

    assert response.json()["error"].startswith("mcp_servers: no MCP server nope")


@pytest.mark.parametrize(
    "flaw",
    [
        {"url": "file:///etc/passwd"},
        {"url": "https://me:pw@example.org"},
        {"url": "http://["},
        {"header": "X: y"},
        {"secret": "a\r\nX: y"},
        {"name": "thermite"},
    ],
    ids=str,
)
def test_a_bad_server_is_refused_by_its_field(owner, flaw):
    assert owner.post("/v1/mcp-servers", WIKI | flaw).json()["error"].startswith(f"{next(iter(flaw))}: ")
