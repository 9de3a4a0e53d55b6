"""Requests made up from the OpenAPI description, fitting it and not, against a real server."""

import subprocess
from pathlib import Path

import httpx2
import pytest

from tests import example
from tests.e2e.control import THERMITE

pytestmark = [pytest.mark.e2e, pytest.mark.postgres]

RIGS_ROUTES = r"/v1/rigs/\{rig\}/(ingest|kb|commands/.*|mcp-servers)$"

# Many of the requests name things that exist, or few would get past a 404.
CONFIG = """
[dictionaries]
rigs = { values = ["rig-c"] }
campaigns = { values = ["sum-speed"] }
runs = { values = ["sum-1"] }

[parameters]
"path.rig" = { dictionary = "rigs", probability = 0.8 }
"path.campaign" = { dictionary = "campaigns", probability = 0.5 }
"query.run" = { dictionary = "runs", probability = 0.5 }
"""


def test_no_request_gets_a_server_error(control, tmp_path):
    rig = control.enrol("rig-c")
    rig.report(*example.events())
    (tmp_path / "schemathesis.toml").write_text(CONFIG)

    def run(token, *selection):
        command = [
            *(Path(THERMITE).with_name("schemathesis"), "run", f"{control.url}/v1/openapi.json", *selection),
            *("--header", f"Authorization: Bearer {token}", "--checks", "not_a_server_error"),
            *("--phases", "fuzzing", "--mode", "all", "--max-examples", "10", "--seed", "7"),
            *("--generation-database", "none", "--suppress-health-check", "all", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr

    run(rig.token, "--include-path-regex", RIGS_ROUTES)
    run(control.token, "--exclude-path-regex", f"{RIGS_ROUTES}|/v1/tokens/")
    reader = {"Authorization": f"Bearer {control.new_token('reader')}"}
    answered = httpx2.get(f"{control.url}/metrics", headers=reader).text
    for route, status in [("ingest", 400), ("pending", 200), ("search", 200), ("campaigns", 201)]:
        assert f'route="api:{route}",status="{status}"' in answered  # so the tokens were taken
    # Revoking comes last, since it soon revokes the token in use.
    run(control.token, "--include-path", "/v1/tokens/{id}")

    assert '"ERROR"' not in control.log.read_text()
