import re
import runpy
from pathlib import Path

import pytest
import redis
from celery import Celery
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

import thermite
from tests.e2e.control import free_port
from tests.e2e.servers import Redis, write_certificate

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
        ("THERMITE_SCREEN_SECRETS", "perhaps"),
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


@pytest.mark.sqlite
def test_a_broker_over_tls_must_have_a_trusted_certificate_for_its_name(load, tmp_path):
    write_certificate(tmp_path)
    port, certificate = free_port(), tmp_path / "fullchain.pem"
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", tmp_path / "privkey.pem"]

    def connect(url):
        app = Celery(set_as_current=False)
        app.config_from_object(load(REDIS_URL=url), namespace="CELERY")
        with app.connection_for_write() as broker:
            return broker.channel().client.ping()

    with Redis(tmp_path, *tls, "--tls-auth-clients", "no"):
        assert connect(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
        for url in (f"127.0.0.1:{port}/0", f"localhost:{port}/0?ssl_ca_certs={certificate}"):
            with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                connect(f"rediss://{url}")


@pytest.mark.sqlite
@pytest.mark.django_db
def test_sqlite_overwrites_what_is_deleted_and_syncs_each_commit():
    with connection.cursor() as cursor:
        pragmas = ("secure_delete", "fullfsync", "synchronous")
        assert [cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas] == [1, 1, 2]
