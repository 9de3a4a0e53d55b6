"""Control behind a pooler in transaction mode."""

import json

import pytest

from tests.e2e import checks
from tests.e2e.control import Control
from tests.e2e.servers import PgBouncer
from tests.sync.imports.logs import table

pytestmark = [pytest.mark.e2e, pytest.mark.postgres]


def test_importing_correcting_and_backing_up_work_through_pgbouncer(tmp_path):
    (log := tmp_path / "results.tsv").write_text(table())
    control = Control(tmp_path / "control")
    direct = control.env["DATABASE_URL"]
    control.copy_tables_if_empty()
    with PgBouncer(tmp_path, direct) as pooler:
        control.env["DATABASE_URL"] = pooler.url
        with control:
            control.cli("import", log, "--campaign", "lm")
            [attempt, *_] = control.owner.get("/v1/kb/search", q="warmup", kind="attempt")["items"]
            control.owner.post(
                f"/v1/kb/items/{attempt['id']}/redact", {"why": "private", "text": "longer warmup"}
            )

            assert control.owner.get("/v1/kb/tried", q="no dropout")["tally"]["tries"] == 1
            assert json.loads(control.cli("manage", "kb_secrets", "--json").stdout)["secrets"] == []
            assert json.loads(control.cli("backup", tmp_path, "--json").stdout)["items"] == 15
            checks.assert_verified(control)
