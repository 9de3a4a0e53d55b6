"""Postgres, Redis and Celery as processes of a test's own, which it may stop."""

import ipaddress
import os
import shutil
import signal
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.e2e.control import THERMITE, free_port, wait_for


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def write_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "fullchain.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "privkey.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(word) for word in command], Path(log), options

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.answers()

        wait_for(ready, f"{self.command[0]} to start")
        return self

    def answers(self):
        return True

    def kill(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait()


def celery(control, role, log):
    """`thermite worker` or `thermite beat`, on that control's store."""
    return Process([THERMITE, role], log, env=control.env)


class Redis(Process):
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        options = ("--bind", "127.0.0.1", "--port", self.port, "--save", "", *options)
        command = [program("redis-server"), *options]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def answers(self):
        try:
            with redis.Redis.from_url(self.url, retry=None) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class PgBouncer(Process):
    """In transaction mode. A session forgets everything after each transaction, as if it were another."""

    def __init__(self, folder, database_url):
        server, port = urlsplit(database_url), free_port()
        self.url = f"postgres://{server.username}@127.0.0.1:{port}{server.path}"
        self.folder = Path(tempfile.mkdtemp(prefix="thermite-pgbouncer-"))
        self.folder.chmod(0o755)
        password = f"password={server.password}" if server.password else ""
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port or 5432} user={server.username} "
            f"{password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n"
        )
        options = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        command = [program("pgbouncer"), self.folder / "pgbouncer.ini"]
        super().__init__(command, folder / "pgbouncer.log", **options)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def answers(self):
        return Postgres.answers(self)


class Postgres(Process):
    def __init__(self, folder):
        initdb, postgres, port = program("initdb"), program("postgres"), free_port()
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        # Postgres refuses to run as root, and no other user may enter pytest's folders.
        self.data = tempfile.mkdtemp(prefix="thermite-postgres-")
        options = {"cwd": "/"}
        if os.geteuid() == 0:
            shutil.chown(self.data, "postgres")
            options["user"] = "postgres"
        command = [
            initdb,
            self.data,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run(command, check=True, capture_output=True, **options)
        command = [postgres, "-D", self.data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        super().__init__(command, folder / "postgres.log", **options)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.data)

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def kill(self, how=signal.SIGQUIT):
        """With no checkpoint, so that the next start recovers as after a crash."""
        return super().kill(how)
