"""Control behind deploy/nginx.conf, with TLS on loopback."""

import contextlib
import socket
import ssl
from pathlib import Path

import httpx2
import pytest

from tests.cast import assignment
from tests.e2e.control import Control, free_port, wait_for
from tests.e2e.rigs import Rig
from tests.e2e.servers import Process, program, write_certificate

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

EXAMPLE = Path(__file__).parents[2] / "deploy/nginx.conf"


class Nginx(Process):
    """The example as it stands, but for its ports and its certificate."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        super().__init__([program("nginx"), "-p", folder, "-e", "stderr", "-c", "nginx.conf"], folder / "log")

    def in_front_of(self, control):
        self.control = control
        write_certificate(self.folder)
        site = (
            EXAMPLE.read_text()
            .replace("127.0.0.1:8800", f"127.0.0.1:{control.port}")
            .replace("listen 80;", f"listen 127.0.0.1:{free_port()};")
            .replace("listen 443", f"listen 127.0.0.1:{self.port}")
            .replace("/etc/ssl/thermite", str(self.folder))
        )
        spools = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        alone = "daemon off; master_process off; pid pid; events {}"
        (self.folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {spools}\n{site} }}")
        return self

    def answers(self):
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def visitor(self, address, **headers):
        trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        transport = httpx2.HTTPTransport(verify=trust, local_address=address)
        return httpx2.Client(base_url=self.url, transport=transport, headers=headers, timeout=60)


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    nginx = Nginx(tmp_path_factory.mktemp("nginx"))
    with (
        Control(nginx.folder / "control", THERMITE_PUBLIC_URL=nginx.url) as control,
        nginx.in_front_of(control),
    ):
        yield nginx


def sign_in(visitor, password, *, path="/login", **headers):
    visitor.get(path)
    form = {"username": "owner", "password": password, "csrfmiddlewaretoken": visitor.cookies["csrftoken"]}
    return visitor.post(path, data=form, headers={"Origin": str(visitor.base_url).rstrip("/"), **headers})


def test_the_owner_signs_in_with_cookies_that_need_tls(proxy):
    with proxy.visitor("127.0.0.2") as owner:
        assert sign_in(owner, proxy.control.password).status_code == 302
        page = owner.get("/ui/knowledge")

        assert page.status_code == 200
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
        assert {cookie.name for cookie in owner.cookies.jar if cookie.secure} == {"csrftoken", "sessionid"}


def test_five_failures_lock_out_that_address_whatever_it_claims_and_nobody_else(proxy):
    with proxy.visitor("127.0.0.3") as stranger, proxy.visitor("127.0.0.4") as owner:
        tries = [sign_in(stranger, "wrong", **{"X-Forwarded-For": f"127.0.0.{n}"}) for n in range(4, 9)]

        assert [one.status_code for one in tries] == [200, 200, 200, 200, 429]
        assert tries[-1].headers["Retry-After"] == "900"
        for path in ("/login", "/admin/login/"):
            assert sign_in(stranger, proxy.control.password, path=path).status_code == 429
        assert sign_in(owner, proxy.control.password).status_code == 302


def test_rest_and_mcp_answer_through_it(proxy):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "kb_folders"}}
    with proxy.visitor("127.0.0.2", Authorization=f"Bearer {proxy.control.token}") as client:
        answer = client.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
        too_large = client.post("/v1/imports", content=b" " * (32 * 2**20 + 1))

        assert answer.json()["result"]["structuredContent"]["folders"] == []
        assert client.get("/v1/kb/folders").json()["folders"] == []
        assert (too_large.status_code, too_large.json()) == (413, {"error": "the body is larger than 32 MiB"})


def test_without_tls_only_health_and_metrics_are_not_redirected(proxy):
    paths = ("/v1/health", "/metrics", "/v1/rigs", "/login")

    assert [httpx2.get(proxy.control.url + path).status_code for path in paths] == [200, 401, 301, 301]


def test_a_local_command_goes_through_it_and_says_how_to_trust_its_certificate(proxy):
    cli, certificate = proxy.control.cli, str(proxy.folder / "fullchain.pem")

    assert "name its file in SSL_CERT_FILE" in cli("kb", "folders", check=False).stderr
    assert "redirects to https" in cli("kb", "folders", check=False, CONTROL_URL=proxy.control.url).stderr
    cli("kb", "folders", SSL_CERT_FILE=certificate)


def test_a_rig_waits_through_it_and_is_sent_a_note_with_no_interval_due(proxy, tmp_path):
    through = {"CONTROL_URL": proxy.url, "SSL_CERT_FILE": str(proxy.folder / "fullchain.pem")}
    never = {"THERMITE_POLL_SECONDS": "3600", "THERMITE_KB_SYNC_SECONDS": "3600"}
    rig = Rig(proxy.control, "rig-c", tmp_path, **through, **never)
    rig.cli("join", "rig-c", THERMITE_TOKEN=proxy.control.token)
    with proxy.visitor("127.0.0.2", Authorization=f"Bearer {proxy.control.token}") as owner:
        try:
            rig.start()
            for run in ("writer", "reader"):
                command = {"rig": "rig-c", "kind": "assign_campaign", "payload": assignment(run, "alpha")}
                owner.post("/v1/commands", json=command).raise_for_status()
                rig.wait_for_run(run)
            rig.record("writer", "journal_note", {"kind": "note", "text": "Through the proxy"})

            wait_for(lambda: "alpha/notes/rig-c--writer--1.md" in rig.files("reader"), "the note")
            assert "polling control" not in rig.log.read_text()
        finally:
            rig.kill()
