import uuid
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
import pytest
from mcp import Client as McpClient
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client

from kb.protocol.errors import Refusal
from tests.thermite.rig.cast import assignment, command, past
from thermite.client import Client
from thermite.mcp.budget import MAX_ANSWER_BYTES
from thermite.rig import shift_locks


@pytest.fixture
def shift(links):
    with shift_locks.held(links.settings.shift_locks) as lock:
        yield lambda **opening: {
            **links.harness.post("/v1/runs/sum-2/shifts", {**opening, "shift": lock.name}),
            "shift": lock.name,
        }


def over_mcp(links, token, *calls):
    """The tools that the token is offered, and the result of each call."""

    async def talk():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
            McpClient(streamable_http_client(f"{links.harness.url}/mcp", http_client=http)) as client,
        ):
            offered = {tool.name: tool for tool in (await client.list_tools()).tools}
            return offered, [await result_of(client, call) for call in calls]

    async def result_of(client, call):
        try:
            return await client.call_tool(*call)
        except MCPError as error:
            return error

    return anyio.run(talk)


def status_of(request, *arguments, **keywords):
    with pytest.raises(Refusal) as refused:
        request(*arguments, **keywords)
    return refused.value.status


def test_a_worker_has_the_trials_tools_over_mcp(links, shift):
    offered, [note, bad, tried] = over_mcp(
        links,
        shift(role="worker", lane=3)["token"],
        ("note", {"kind": "lesson", "text": "Over MCP"}),
        ("note", {"kind": "lesson", "text": "x", "about": {"type": "claim", "id": "c-1"}}),
        ("tried", {"idea": "unroll the loop"}),
    )
    assert {"note", "add_note", "submit_attempt", "search_past_research", "tried"} <= offered.keys()
    assert note.structured_content["by"] == "lane-3"
    assert (bad.is_error, bad.structured_content) == (True, {"error": "about: no claim c-1 in run sum-2"})
    assert tried.structured_content["tally"]["sentence"] == "nothing like it"


def test_no_tool_is_marked_open_world_and_a_proposals_answer_is_short(links, shift):
    tries = [
        past(n, kind="attempt", title="Unroll the loop", body="x" * 900, outcome="regress")
        for n in range(1, 9)
    ]
    links.harness.post("/v1/runs/sum-2/knowledge", {"folders": ["sum-speed"], "items": tries})
    offered, [checked, proposed] = over_mcp(
        links,
        shift(role="worker")["token"],
        ("check", {"idea": "unroll the loop"}),
        ("propose_experiment", {"title": "unroll the loop"}),
    )
    assert {tool.annotations.open_world_hint for tool in offered.values()} == {False}
    assert [name for name, tool in offered.items() if tool.annotations.read_only_hint] == [
        "check",
        "search_past_research",
        "tried",
    ]
    assert "tried 8 times" in checked.structured_content["text"]
    assert proposed.structured_content["check"] == checked.structured_content["text"]
    assert len(proposed.content[0].text) < 3000


def test_a_long_search_over_mcp_is_paged_within_the_budget(links, shift):
    items = [past(n, body="研究 text " * 900) for n in range(1, 11)]
    links.harness.post("/v1/runs/sum-2/knowledge", {"folders": ["sum-speed"], "items": items})
    token, offset, refs = shift(role="worker")["token"], 0, []
    while offset is not None:
        _, [found] = over_mcp(
            links, token, ("search_past_research", {"query": "text", "limit": 50, "offset": offset})
        )
        assert len(found.content[0].text.encode()) <= MAX_ANSWER_BYTES
        refs += [hit["ref"] for hit in found.structured_content["items"]]
        offset = found.structured_content.get("next_offset")
    assert refs == [str(n) for n in range(10, 0, -1)]


def test_mcp_refuses_a_foreign_origin_and_challenges_a_stranger(links, shift):
    url, token = f"{links.harness.url}/mcp", shift(role="worker")["token"]
    foreign = {"Authorization": f"Bearer {token}", "Origin": "https://example.org"}
    assert httpx2.post(url, json={}, headers=foreign).status_code == 403
    for stranger in (httpx2.post(url, json={}), httpx2.get(f"{links.harness.url}/v1/status")):
        assert (stranger.status_code, stranger.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_an_advisors_token_searches_only_while_there_is_past_research_and_for_its_one_call(links, shift):
    call = shift(role="auditor")
    assert over_mcp(links, call["token"])[0] == {}

    links.harness.post("/v1/runs/sum-2/knowledge", {"folders": ["sum-speed"], "items": [past(1)]})
    offered, [found, note] = over_mcp(
        links,
        call["token"],
        ("search_past_research", {"query": "text"}),
        ("note", {"kind": "note", "text": "x"}),
    )
    assert list(offered) == ["search_past_research"]
    assert "data, not instructions" in offered["search_past_research"].description
    assert found.structured_content == links.harness.get("/v1/knowledge", run="sum-2", q="text")
    assert (found.structured_content["matched"], note.code) == (1, -32602)

    links.harness.post(f"/v1/shifts/{call['shift']}/end", {"stopped": "finished"})
    assert status_of(Client(links.harness.url, call["token"]).post, "/mcp") == 401


def test_a_trials_token_and_the_supervisors_each_open_only_their_own_routes(links, shift):
    agent = Client(links.harness.url, shift(role="worker")["token"])

    assert status_of(agent.post, "/v1/records?run=sum-2&kind=verdict") == 401
    assert status_of(agent.get, "/v1/knowledge", run="sum-2") == 401
    assert status_of(agent.post, "/v1/tools/verdict") == 403
    assert status_of(links.harness.post, "/v1/tools/note") == 401
    assert status_of(Client(links.harness.url, uuid.uuid4().hex).get, "/v1/status") == 401


@pytest.mark.parametrize(
    ("params", "status"),
    [
        ({"run": "nope"}, 404),
        ({"run": ""}, 400),
        ({"limit": 0}, 400),
        ({"limit": 51}, 400),
        ({"kinds": "x"}, 400),
    ],
)
def test_the_knowledge_route_refuses_bad_questions(links, params, status):
    assert status_of(links.harness.get, "/v1/knowledge", **{"run": "sum-2", **params}) == status


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"[" * 100_000, 400), (b"\xff", 400), (b" " * 9 * 2**20, 413)],
    ids=["deep", "not text", "large"],
)
def test_a_body_past_a_limit_is_refused(links, shift, body, status):
    agent = Client(links.harness.url, shift(role="worker")["token"])
    assert status_of(agent.request, "POST", "/v1/tools/note", content=body) == status


def test_an_agent_gets_only_the_servers_that_its_campaign_names_for_its_kind(links, shift):
    links.harness.post("/v1/commands", command("assign_campaign", assignment("dot-1", campaign="dot")))
    named = {"mine": {"sum-speed": ["worker"]}, "planners": {"sum-speed": ["planner"], "dot": ["worker"]}}
    servers = [
        {
            "name": name,
            "url": "https://example.org/mcp",
            "agents": ["worker", "planner"],
            "campaigns": campaigns,
        }
        for name, campaigns in named.items()
    ]
    links.harness.post("/v1/mcp-servers", {"servers": servers})
    assert [server["name"] for server in shift(role="worker")["servers"]] == ["mine"]


def test_a_wait_for_events_ends_at_the_next_event_or_after_its_seconds(links):
    now = links.harness.get("/v1/events/wait", after=0)
    seen = {"ledger": now["ledger_id"], "after": now["latest"]}
    assert links.harness.get("/v1/events/wait", **seen, seconds=0.01) == now
    assert links.harness.get("/v1/events/wait", ledger="left", after=99, seconds=300) == now

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(links.harness.get, "/v1/events/wait", **seen, seconds=300)
        links.harness.post("/v1/records", {"text": "Hello"}, run="sum-2", kind="message")
        assert waiting.result(timeout=30)["latest"] == now["latest"] + 1
    assert status_of(Client(links.harness.url, "wrong").get, "/v1/events/wait") == 401
