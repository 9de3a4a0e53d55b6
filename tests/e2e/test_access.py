"""Every route and tool, with every kind of token and with none."""

import json
import re

import httpx2
import pytest

from kb.protocol.errors import Refusal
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
    "GET /v1/campaigns/{campaign}/brief": READERS,
    "GET /v1/campaigns/{campaign}/next": READERS,
    "GET /v1/campaigns/{campaign}/best": READERS,
    "GET /v1/campaigns/{campaign}/aliases": OWNER,
    "PUT /v1/campaigns/{campaign}/aliases": OWNER,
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
    "POST /v1/kb/tried": READERS,
    "GET /v1/kb/summary": READERS,
    "GET /v1/kb/settings": READERS,
    "GET /v1/kb/tries.csv": READERS,
    "GET /v1/kb/tries.jsonl": READERS,
    "GET /v1/kb/items": READERS,
    "GET /v1/kb/items/{id}": READERS,
    "POST /v1/kb/items/{id}/retract": OWNER,
    "POST /v1/kb/items/{id}/reinstate": OWNER,
    "POST /v1/kb/items/{id}/redact": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/retract": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/reinstate": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/move": OWNER,
    "POST /v1/campaigns/{campaign}/runs/{run}/rename": OWNER,
    "PUT /v1/campaigns/{campaign}/archived": OWNER,
    "DELETE /v1/campaigns/{campaign}/archived": OWNER,
    "POST /v1/campaigns/{campaign}/notes": {"owner", "loop"},
    "GET /v1/campaigns/{campaign}/ideas": READERS,
    "GET /v1/campaigns/{campaign}/untagged": {"owner", "loop"},
    "POST /v1/campaigns/{campaign}/tags": {"owner", "loop"},
    "GET /v1/campaigns/{campaign}/taggers": OWNER,
    "DELETE /v1/campaigns/{campaign}/taggers": OWNER,
    "PATCH /v1/campaigns/{campaign}/ideas/{idea}": OWNER,
    "POST /v1/campaigns/{campaign}/ideas/{idea}/merge": OWNER,
    "POST /v1/campaigns/{campaign}/ideas/{idea}/split": OWNER,
    "GET /v1/campaigns/{campaign}/evidence": OWNER,
    "PATCH /v1/campaigns/{campaign}/evidence": OWNER,
    "POST /v1/imports": {"owner", "loop"},
    "GET /v1/audit": OWNER,
    "POST /v1/rigs/{rig}/token": OWNER,  # after the rig's own routes, since it ends the rig's token
    "DELETE /v1/rigs/{rig}": OWNER,
}
OUTSIDE_THE_API = {"GET /metrics": {"reader"}, "POST /mcp": READERS | {"operator", "agent"}}
READING_TOOLS = (
    "kb_folders",
    "kb_search",
    "kb_read",
    "kb_tried",
    "kb_check",
    "kb_brief",
    "kb_next",
    "kb_best",
    "kb_summary",
    "kb_setting",
    "kb_ideas",
)
TOOLS = {
    **{name: READERS | {"operator"} for name in READING_TOOLS},
    "kb_note": {"owner", "operator", "loop"},
    **{name: {"owner", "operator", "loop"} for name in ("kb_untagged", "kb_tag")},
    **{name: {"owner", "operator"} for name in ("kb_grant", "kb_revoke")},
    **{name: {"owner", "operator", "agent"} for name in ("get_run", "issue_command")},
}


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("access") / "control") as running:
        yield running


def test_each_route_and_tool_admits_exactly_its_tokens(control):
    with httpx2.Client(base_url=control.url, timeout=60) as http:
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
            assert {name for name in [*TOOLS, "no_such_tool"] if mcp.call(name).get("code") != -32602} == own


def diff_of(setting, before, after):
    return f"--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n-{setting} = {before}\n+{setting} = {after}\n"


def upload(client, campaign, tries, **fields):
    """A log of `tries`, each (loss, status, setting, before, after), with their diffs."""
    rows, diffs = ["commit\tloss\tstatus\tdescription", "-\t2.0\tkeep\tbaseline"], {}
    for number, (loss, status, setting, before, after) in enumerate(tries):
        rows.append(f"abc{number:04}\t{loss}\t{status}\t{setting} {before} -> {after} in {campaign}")
        diffs[f"abc{number:04}"] = diff_of(setting, before, after)
    files = {"file": ("results.tsv", "\n".join(rows)), "diffs": ("diffs.json", json.dumps(diffs))}
    return client.request("POST", "/v1/imports", data={"campaign": campaign, **fields}, files=files)


def fill_the_hidden_folder(owner):
    """It contradicts, repeats and renames what `mine` has, is running something, and reads `mine`."""
    tries = [
        (2.4, "discard", "DEPTH", 8, 9),
        (2.5, "discard", "DEPTH", 8, 10),
        (1.0, "keep", "MATRIX_LR", 0.04, 0.06),
        (2.2, "discard", "DROPOUT", 0, 0.1),
        (2.3, "discard", "DROPOUT", 0, 0.2),
    ]
    running = {"title": "more warmup", "until": "2999-01-01T00:00:00.000Z"}
    running["changes"] = [{"setting": "WARMUP", "before": "0", "after": "5"}]
    upload(owner, "hidden", tries, running=json.dumps([running]))
    ideas = {"file": ("ideas.md", "- try more dropout, in hidden\n- raise MATRIX_LR again\n")}
    owner.request("POST", "/v1/imports", data={"campaign": "hidden"}, files=ideas)
    owner.request("PUT", "/v1/campaigns/hidden/aliases", json={"names": ["MATRIX_LR", "STRIDE"]})
    owner.request("PUT", "/v1/campaigns/hidden/reads/mine")


def questions(hidden_ids):
    """For each route and tool that reads, what to ask it."""
    ideas = [{"q": "DEPTH 8 -> 9"}, {"q": "more dropout"}, {"q": "raise STRIDE"}]
    diffs = [{"diff": diff_of("MATRIX_LR", 0.04, 0.06)}, {"diff": diff_of("WARMUP", 0, 5)}]
    searches = [{"q": "DEPTH"}, {"q": "depth dropout", "mode": "ranked"}, {"q": "dropuot"}]
    named, own = {"campaigns": ["hidden"]}, [{"campaign": "mine"}, {"campaign": "hidden"}]
    checks = [*ideas, *diffs, ideas[0] | named, *(ideas[0] | campaign for campaign in own)]
    return {
        "GET /v1/campaigns/{campaign}": own,
        "GET /v1/campaigns/{campaign}/brief": own,
        "GET /v1/campaigns/{campaign}/next": own,
        "GET /v1/campaigns/{campaign}/best": own,
        "GET /v1/campaigns/{campaign}/ideas": own,
        "GET /v1/kb/folders": [{}],
        "GET /v1/kb/search": [*searches, named],
        "GET /v1/kb/tried": [*ideas, ideas[0] | named],
        "POST /v1/kb/tried": checks,
        "GET /v1/kb/summary": [{}, named],
        "GET /v1/kb/settings": [{}, {"q": "STRIDE"}, named],
        "GET /v1/kb/tries.csv": [{}, named],
        "GET /v1/kb/tries.jsonl": [{}, named],
        "GET /v1/kb/items": [{}, {"campaign": "hidden"}],
        "GET /v1/kb/items/{id}": [{"id": id} for id in hidden_ids],
        "kb_folders": [{}],
        "kb_search": [searches[1], named],
        "kb_read": [{"id": id, "diff": True} for id in hidden_ids],
        "kb_tried": [ideas[0], ideas[0] | named],
        "kb_check": diffs,
        "kb_brief": own,
        "kb_next": own,
        "kb_best": own,
        "kb_ideas": own,
        "kb_summary": [{}, named],
        "kb_setting": [{}, named],
    }


def answers(control, token, asked):
    with httpx2.Client(base_url=control.url, headers={"Authorization": f"Bearer {token}"}) as http:

        def ask(where, given):
            if where in TOOLS:
                # The bare protocol, since the SDK's client takes several requests for each call.
                call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
                call["params"] = {"name": where, "arguments": given}
                return http.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
            method, path = where.split()
            return http.request(
                method, path.format(**given), **{"params" if method == "GET" else "json": given}
            )

        said = {where: [ask(where, given).text for given in asked[where]] for where in asked}
    return {where: [re.sub(r"just now|\d+ minutes? ago", "", text) for text in said[where]] for where in said}


def test_a_folder_that_a_token_may_not_read_changes_none_of_its_answers(control):
    owner = control.owner
    tries = [
        (2.1, "discard", "MATRIX_LR", 0.04, 0.06),
        (1.9, "keep", "DEPTH", 8, 9),
        (2, "discard", "DROPOUT", 0, 0.1),
    ]
    upload(owner, "mine", tries)
    scopes = [{"role": "loop", "campaign": "mine"}, {"role": "viewer", "campaigns": ["mine"]}]
    loop, viewer = (owner.post("/v1/tokens", {"name": "scoped", **scope})["token"] for scope in scopes)
    # Ids are handed out in order, so the hidden log's first attempt gets one of the next few.
    last = max(item["id"] for item in owner.get("/v1/kb/items", campaign="mine")["items"])
    asked = questions(range(last + 1, last + 9))
    reading = {where for where, callers in (ROUTES | TOOLS).items() if "viewer" in callers}
    assert set(asked) == reading - {"GET /v1/health", "GET /v1/control/key"}
    before = {token: answers(control, token, asked) for token in (loop, viewer)}

    fill_the_hidden_folder(owner)
    answers(control, control.token, asked)  # which fills any cache with the hidden folder too
    assert {token: answers(control, token, asked) for token in before} == before

    owner.request("PUT", "/v1/campaigns/mine/reads/hidden")
    granted = answers(control, loop, asked)
    assert [where for where in asked if granted[where] == before[loop][where]] == []
    assert "+DEPTH = 9" in "".join(granted["kb_read"])
    assert answers(control, viewer, asked) == before[viewer]

    owner.request("DELETE", "/v1/campaigns/mine/reads/hidden")
    assert answers(control, loop, asked) == before[loop]


def test_a_loop_writes_only_its_own_runs_in_its_own_campaign(control):
    first, second = (
        control.client(
            control.owner.post("/v1/tokens", {"role": "loop", "name": name, "campaign": "ours"})["token"]
        )
        for name in ("gpu-1", "gpu-2")
    )
    run = upload(first, "ours", [(2.1, "discard", "DEPTH", 8, 9)], origin="gpu-1:log")["run"]
    held = control.owner.get("/v1/kb/items", campaign="ours", run=run)

    for campaign, fields in [
        ("ours", {"run": run}),
        ("ours", {"run": run, "replace": "true"}),
        ("ours", {"origin": "gpu-1:log", "replace": "true"}),
        ("theirs", {}),
    ]:
        with pytest.raises(Refusal) as refused:
            upload(second, campaign, [(1.0, "keep", "DEPTH", 8, 4)], **fields)
        assert refused.value.status == 403
    assert control.owner.get("/v1/kb/items", campaign="ours", run=run) == held
