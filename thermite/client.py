"""Calls control's REST API, for the command line and a rig's supervisor."""

import contextlib
import fcntl
import os
import ssl
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import httpx2
from filelock import FileLock

from kb.protocol.errors import Refusal
from thermite.home import control_dir
from thermite.loop.connection import why_unreachable
from thermite.loop.state import Loop

DEFAULT_URL = "http://127.0.0.1:8800"
# How long a server keeps an idle connection. A request that is sent just as the server closes is lost, so the
# other side must close first: a client does after 5 seconds, and a proxy usually after 60.
KEEP_ALIVE_SECONDS = 75


class Unreachable(Refusal):
    """No answer came, so the request may or may not have taken effect."""

    status = 503


def control_url() -> str:
    """`CONTROL_URL`, or else the address of the newest local control that is serving, or that last served."""
    if given := os.environ.get("CONTROL_URL"):
        return given
    for note in sorted(control_dir().glob("serving/*"), reverse=True):
        if url := _url_if_serving(note):
            return url
    last = control_dir() / "url"
    return last.read_text().strip() if last.exists() else DEFAULT_URL


@contextlib.contextmanager
def noting_url(url: str) -> Iterator[None]:
    """Lets `control_url` find this server. The system drops its note's lock however the process ends."""
    folder = control_dir() / "serving"
    folder.mkdir(exist_ok=True)
    # One server at a time, or one could remove another's note in the moment before it is locked.
    with FileLock(folder.with_suffix(".lock")):
        for old in folder.iterdir():
            if not _url_if_serving(old):
                old.unlink(missing_ok=True)
        note = (folder / str(time.time_ns())).open("w")
        fcntl.flock(note, fcntl.LOCK_EX)
        print(url, file=note, flush=True)
        (control_dir() / "url").write_text(f"{url}\n")
    with note:
        yield


def _url_if_serving(path: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError), path.open() as note:
        try:
            fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return note.read().strip()
    return None


class Client:
    """Answers are JSON objects. Any other outcome is a `Refusal` with the server's status and fields."""

    def __init__(self, url: str, token: str, *, name: str = "control", timeout: float = 120) -> None:
        self.url = url.rstrip("/")
        self.name = name
        self.token = token
        if not (token.isascii() and token.isprintable() and token):
            raise Refusal(f"the token for {name} is empty or holds characters that no token has")
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx2.Timeout(timeout, connect=5),
            # Loading the trusted certificates takes longer than most requests, so plain HTTP trusts none.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http://") else True,
        )

    @classmethod
    def from_environment(cls, *, url: str | None = None, token: str | None = None) -> Self:
        """The control that is given, or that `CONTROL_URL` and `THERMITE_TOKEN` name, or else the local one.

        On a machine with no control, an attached repository lends its loop's token.
        """
        token_file = control_dir() / "owner-token"
        token = token or os.environ.get("THERMITE_TOKEN")
        token = token or (token_file.read_text() if token_file.exists() else "")
        if token:
            return cls(url or control_url(), token.strip())
        if (loop := Loop.attached_here()) and not (url or os.environ.get("CONTROL_URL")):
            return cls(loop.settings.url, loop.settings.token)
        raise Refusal(f"no token: set THERMITE_TOKEN, or run `thermite serve` to make {token_file}")

    def request(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """`options` are httpx's: `json`, `content`, `data`, `files`, `headers`, `params`, `timeout`."""
        return self._answer(self._send(method, path, **options))

    def get(self, path: str, **params: Any) -> dict[str, Any]:
        return self.request("GET", path, params=_given(params))

    def post(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        return self.request("POST", path, json=body or {})

    def download(self, path: str, **params: Any) -> bytes:
        """A file, rather than JSON."""
        response = self._send("GET", path, params=_given(params))
        if not response.is_success:
            self._answer(response)
        return response.content

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            return self._http.request(method, self.url + path, **options)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unreachable(f"cannot reach {self.name} at {self.url}: {why_unreachable(error)}") from error

    def _answer(self, response: httpx2.Response) -> dict[str, Any]:
        if self.url.startswith("http://") and response.headers.get("Location", "").startswith("https://"):
            raise Unreachable(f"{self.url} redirects to https: set CONTROL_URL to control's public address")
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise Unreachable(f"{self.url} answered HTTP {response.status_code}, but not as {self.name} does")
        if response.is_success:
            return answer
        refusal = Refusal(str(answer.pop("error", response.reason_phrase)), status=response.status_code)
        refusal.extra = answer
        raise refusal


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}
