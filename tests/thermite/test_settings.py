import re
import runpy
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

import thermite

PACKAGE = Path(thermite.__file__).parent


@pytest.fixture
def load(monkeypatch):
    def load(**env):
        for name, value in env.items():
            monkeypatch.setenv(name, str(value))
        return runpy.run_path(str(PACKAGE / "settings.py"))

    return load


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://127.0.0.1/x"),
        ("DATABASE_URL", "postgres://user:hunter2/more@127.0.0.1/x"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("THERMITE_PUBLIC_URL", "thermite.example.org"),
        ("THERMITE_PUBLIC_URL", "https://example.org/thermite"),
        ("THERMITE_LOG_LEVEL", "loud"),
        ("THERMITE_LOG_FORMAT", "xml"),
    ],
)
def test_a_malformed_setting_is_refused_by_name_and_never_quoted(load, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"^{name} must") as refused:
        load(**{name: value})

    assert "hunter2" not in str(refused.value)


def test_the_size_of_the_pool_is_a_whole_number(load):
    with pytest.raises(ImproperlyConfigured, match="THERMITE_DB_POOL_SIZE must be a whole number"):
        load(DATABASE_URL="postgres://127.0.0.1/x", THERMITE_DB_POOL_SIZE="many")


def test_a_secret_may_come_from_a_file(load, tmp_path):
    (tmp_path / "url").write_text("postgres://user:p%2Fw@127.0.0.1/research\n")

    database = load(DATABASE_URL_FILE=tmp_path / "url")["DATABASES"]["default"]

    assert (database["NAME"], database["PASSWORD"]) == ("research", "p/w")


def test_every_setting_has_its_heading_in_the_docs():
    source = "".join((PACKAGE / name).read_text() for name in ("settings.py", "rig/settings.py", "client.py"))
    headings = re.findall(r"^### `(\w+)`", (PACKAGE.parent / "docs/settings.md").read_text(), re.MULTILINE)

    assert set(re.findall(r'"(THERMITE_\w+|[A-Z]+_URL)"', source)) - {"THERMITE_DEMO"} <= set(headings)
