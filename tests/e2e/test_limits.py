"""Input past a limit of size or nesting, against a server with little memory to spare; and what it logs."""

import itertools
import json
import re
import resource
from pathlib import Path

import httpx2
import pytest

from tests.cast import assignment, created
from tests.e2e.control import Control
from tests.e2e.mcp_client import Mcp

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

MIB = 2**20
SPARE_MEMORY = 200 * MIB
PATIENCE_SECONDS = 20
JSON = {"Content-Type": "application/json"}
MCP = {**JSON, "Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("limits") / "control", THERMITE_LOG_LEVEL="debug") as running:
        running.rig = running.enrol("rig-c")
        running.rig.report(created("sum-1", "sum-speed"))
        status = Path(f"/proc/{running.process.pid}/status").read_text()
        cap = int(re.search(r"VmData:\s+(\d+) kB", status)[1]) * 1024 + SPARE_MEMORY
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield running


@pytest.fixture
def http(control):
    headers = {"Authorization": f"Bearer {control.token}"}
    with httpx2.Client(base_url=control.url, headers=headers, timeout=PATIENCE_SECONDS) as client:
        yield client
    assert control.owner.get("/v1/kb/search", q="sum")["items"]
    assert "MemoryError" not in control.log.read_text()


def assert_refused(response, status, saying):
    assert response.status_code == status, response.text[:300]
    assert saying in response.json()["error"]


@pytest.mark.parametrize("path", ["/v1/rigs/rig-c/ingest", "/v1/imports", "/mcp", "/login"])
def test_a_body_of_a_byte_too_many(http, path):
    assert_refused(http.post(path, content=b" " * (32 * MIB + 1)), 413, "larger than 32 MiB")


def test_a_chunked_body_larger_than_the_memory_to_spare(http):
    body = itertools.repeat(b" " * MIB, SPARE_MEMORY // MIB + 20)

    assert_refused(http.post("/v1/commands", content=body, headers=JSON), 413, "larger than 32 MiB")


@pytest.mark.parametrize("depth", [65, 1_000_000])
def test_json_nested_too_deep(control, http, depth):
    body = b'{"a":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"
    as_rig = {**JSON, "Authorization": f"Bearer {control.rig.token}"}

    assert_refused(http.post("/v1/commands", content=body, headers=JSON), 400, "more than 64 levels")
    assert_refused(
        http.post("/v1/rigs/rig-c/ingest", content=body, headers=as_rig), 400, "more than 64 levels"
    )
    assert http.post("/mcp", content=body, headers=MCP).status_code == 400


def test_json_of_more_values_than_the_memory_to_spare_would_hold(control, http):
    body = b'{"events":[' + b"[]," * (10 * MIB) + b"[]]}"
    as_rig = {**JSON, "Authorization": f"Bearer {control.rig.token}"}

    assert_refused(http.post("/v1/rigs/rig-c/ingest", content=body, headers=as_rig), 413, "3,000,000 values")
    assert_refused(http.post("/mcp", content=body, headers=MCP), 413, "3,000,000 values")


def test_a_tools_arguments_nested_too_deep(control):
    payload = json.loads('{"a":' * 70 + "1" + "}" * 70)

    answer = Mcp(control, control.token).call(
        "issue_command", rig="rig-c", kind="resume_run", payload=payload
    )

    assert "more than 64 levels" in answer["error"]


@pytest.mark.parametrize("number", ["NaN", "1e999", "9" * 1_000_000], ids=["nan", "infinite", "endless"])
def test_a_number_that_is_not_finite(http, number):
    assert_refused(http.post("/v1/commands", content=f'{{"a": {number}}}', headers=JSON), 400, "finite")


@pytest.mark.parametrize(
    ("path", "field", "value"),
    [
        ("/v1/kb/search", "q", "x" * 301),
        ("/v1/kb/search", "limit", 101),
        ("/v1/kb/search", "offset", 1_000_001),
        ("/v1/kb/tried", "limit", 101),
        ("/v1/kb/items", "limit", 1001),
        ("/v1/rigs/rig-c/events", "limit", 5001),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_query_that_asks_for_too_much(http, path, field, value):
    assert_refused(http.get(path, params={"q": "x", field: value}), 400, field)


ORIGIN = {"campaign": "sum-speed", "run": "sum-1", "kind": "note", "ref": "1"}


@pytest.mark.parametrize(
    ("field", "entries"),
    [
        ("queue", [{"title": "x"}] * 501),
        ("queue", [{"title": "x"}] * 100_000),
        ("queue", [{"title": "x" * 201}]),
        ("briefing", [{"text": "x", "from": ORIGIN}] * 201),
        ("briefing", [{"text": "x" * 4001, "from": ORIGIN}]),
    ],
)
def test_a_queue_or_briefing_too_long(http, field, entries):
    payload = assignment("sum-2", "sum-speed", **{field: entries})

    response = http.post("/v1/commands", json={"rig": "rig-c", "kind": "assign_campaign", "payload": payload})

    assert_refused(response, 400, field)


@pytest.mark.parametrize(
    ("make", "saying"),
    [
        (lambda: b"x" * (16 * MIB + 1), "16 MiB"),
        (lambda: b"\n" * (15 * MIB) + b"x", "250,000"),
        (lambda: b"commit\tloss\tstatus\tdescription\n" + b"a\t1\tkeep\tx\n" * 50_001, "50,000"),
        (lambda: b"commit\tloss\tstatus\tdescription" + b"\tx" * 400_000 + b"\na\t1\tkeep\tx\n", "500"),
    ],
    ids=["bytes", "lines", "rows", "columns"],
)
def test_a_log_too_large(http, make, saying):
    response = http.post("/v1/imports", data={"campaign": "logs"}, files={"file": ("results.tsv", make())})

    assert response.is_client_error
    assert saying in response.json()["error"]


@pytest.mark.parametrize("body", [b"a=1&" * 1001, b"a=" + b"x" * (3 * MIB)], ids=["fields", "bytes"])
def test_a_form_too_large(http, body):
    http.get("/login")  # without its cookie, the form would be refused unread

    response = http.post(
        "/login", content=body, headers={"Content-Type": "application/x-www-form-urlencoded"}
    )

    assert response.status_code == 400


def test_pages_carry_a_content_security_policy(http):
    for path in ("/login", "/admin/login/", "/no-such-page"):
        policy = http.get(path).headers["Content-Security-Policy"]
        assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert "unsafe" not in policy


def test_the_log_is_json_and_holds_no_secret_even_at_its_most_detailed(control, http):
    def sign_in(username, password):
        http.get("/login")
        form = {"username": username, "password": password, "csrfmiddlewaretoken": http.cookies["csrftoken"]}
        return http.post("/login", data=form).status_code

    operator = control.new_token("operator")
    server = {"name": "papers", "url": "http://127.0.0.1/mcp", "secret": "sealed-secret"}
    assert http.post("/v1/mcp-servers", json=server).is_success
    assert Mcp(control, operator).call("kb_folders")["folders"]
    assert http.get("/v1/rigs?token=in-the-query", headers={"Authorization": "Bearer mistyped"}).is_error
    assert [sign_in("owner", "a-wrong-password"), sign_in(control.password, "")] == [200, 200]
    assert [sign_in(control.password, "owner"), sign_in("owner", control.password)] == [200, 302]

    log = control.log.read_text()

    keys = [(control.folder / name).read_text().strip() for name in ("secret-key", "encryption-key")]
    tokens = [control.token, control.rig.token, operator, http.cookies["sessionid"]]
    typed = [control.password, "sealed-secret", "in-the-query", "mistyped", "a-wrong-password"]
    assert [secret for secret in keys + tokens + typed if secret in log] == []
    records = [json.loads(line) for line in log.splitlines()[3:]]  # after the three lines of greeting
    assert all({"at", "level", "logger", "message"} <= set(record) for record in records)
    assert "POST login 302" in [record["message"] for record in records]
