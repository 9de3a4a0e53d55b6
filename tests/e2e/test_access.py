"""Every route and tool, with every kind of token and with none."""

import re

import httpx2
import pytest

from tests.e2e.control import Control
from tests.e2e.mcp_client import Mcp

pytestmark = pytest.mark.e2e

OWNER, THAT_RIG = {"owner"}, {"that rig"}
READERS = {"owner", "loop", "viewer"}
ANY_TOKEN = READERS | {"operator", "agent", "reader", "that rig", "another rig"}
CALLERS = ANY_TOKEN | {"revoked", "wrong", "none"}

ROUTES = {
    "GET /v1/health": CALLERS,
    "GET /v1/control/key": ANY_TOKEN,
    "POST /v1/rigs/{rig}/ingest": THAT_RIG,
    "GET /v1/rigs/{rig}/kb": THAT_RIG,
    "GET /v1/rigs/{rig}/commands/pending": THAT_RIG,
    "POST /v1/rigs/{rig}/commands/{id}/ack": THAT_RIG,
    "GET /v1/rigs/{rig}/mcp-servers": THAT_RIG,
    "GET /v1/rigs/{rig}/corrections": THAT_RIG,
    "GET /v1/rigs/{rig}/wait": THAT_RIG,
    "GET /v1/rigs": OWNER,
    "POST /v1/rigs": OWNER,
    "POST /v1/rigs/{rig}/key/accept": OWNER,
    "GET /v1/rigs/{rig}/events": OWNER,
    "GET /v1/rigs/{rig}/view": OWNER,
    "GET /v1/tokens": OWNER,
    "POST /v1/tokens": OWNER,
    "DELETE /v1/tokens/{id}": OWNER,
    "GET /v1/commands": OWNER,
    "POST /v1/commands": OWNER,
    "GET /v1/commands/{id}": OWNER,
    "POST /v1/commands/{id}/cancel": OWNER,
    "POST /v1/campaigns": OWNER,
    "GET /v1/campaigns/{campaign}": READERS,
    "POST /v1/campaigns/{campaign}/runs": OWNER,
    "POST /v1/campaigns/{campaign}/suggestions": OWNER,
    "PUT /v1/campaigns/{campaign}/reads/{other}": OWNER,
    "DELETE /v1/campaigns/{campaign}/reads/{other}": OWNER,
    "GET /v1/mcp-servers": OWNER,
    "POST /v1/mcp-servers": OWNER,
    "DELETE /v1/mcp-servers/{name}": OWNER,
    "GET /v1/kb/folders": READERS,
    "GET /v1/kb/search": READERS,
    "GET /v1/kb/tried": READERS,
    "GET /v1/kb/items": READERS,
    "GET /v1/kb/items/{id}": READERS,
    "POST /v1/kb/items/{id}/retract": OWNER,
    "POST /v1/kb/items/{id}/reinstate": OWNER,
    "POST /v1/kb/items/{id}/redact": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/retract": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/reinstate": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/move": OWNER,
    "PUT /v1/campaigns/{campaign}/archived": OWNER,
    "DELETE /v1/campaigns/{campaign}/archived": OWNER,
    "POST /v1/imports": {"owner", "loop"},
    "GET /v1/audit": OWNER,
    "POST /v1/rigs/{rig}/token": OWNER,  # after the rig's own routes, since it ends the rig's token
}
OUTSIDE_THE_API = {"GET /metrics": {"reader"}, "POST /mcp": READERS | {"operator", "agent"}}
TOOLS = {
    **{name: READERS | {"operator"} for name in ("kb_folders", "kb_search", "kb_read", "kb_tried")},
    **{name: {"owner", "operator"} for name in ("kb_grant", "kb_revoke")},
    **{name: {"owner", "operator", "agent"} for name in ("get_run", "issue_command")},
}


def test_each_route_and_tool_admits_exactly_its_tokens(tmp_path):
    with Control(tmp_path / "control") as control, httpx2.Client(base_url=control.url, timeout=60) as http:
        revoked = control.owner.post("/v1/tokens", {"role": "owner", "name": "old"})
        control.owner.request("DELETE", f"/v1/tokens/{revoked['id']}")
        tokens = {
            **{role: control.new_token(role) for role in ("owner", "operator", "agent", "reader", "viewer")},
            "loop": control.owner.post("/v1/tokens", {"role": "loop", "name": "a", "campaign": "c"})["token"],
            "that rig": control.enrol("rig-c").token,
            "another rig": control.enrol("rig-d").token,
            "revoked": revoked["token"],
            "wrong": "thm_wrong",
            "none": None,
        }
        described = http.get("/v1/openapi.json").json()["paths"]
        assert {f"{method.upper()} {path}" for path in described for method in described[path]} == set(ROUTES)

        def admitted(route, caller):
            method, path = route.split()
            headers = {"Authorization": f"Bearer {tokens[caller]}"} if tokens[caller] else {}
            response = http.request(
                method, re.sub(r"{\w+}", "999", path.replace("{rig}", "rig-c")), headers=headers
            )
            assert response.status_code < 500, (route, caller)
            assert response.status_code != 401 or response.json() == {"error": "unauthorized"}
            return response.status_code != 401

        table = OUTSIDE_THE_API | ROUTES
        assert {route: {caller for caller in CALLERS if admitted(route, caller)} for route in table} == table

        for role in OUTSIDE_THE_API["POST /mcp"]:
            mcp, own = Mcp(control, tokens[role]), {name for name, roles in TOOLS.items() if role in roles}
            assert set(mcp.tools()) == own
            assert {
                name for name in TOOLS if mcp.call(name).get("error") != f"this token has no tool {name}"
            } == own
