"""Calls control through the standard library. `thermite.client` would double the time of a commit's hook."""

import http.client
import json
import os
import socket
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from kb.protocol.errors import Refusal
from thermite.loop.state import LoopSettings

QUICK_SECONDS = 10
UPLOAD_SECONDS = 60
LOOPBACK = ("127.0.0.1", "localhost", "::1")  # which the proxy in HTTP_PROXY could not reach
_BLOCKED = "a sandbox blocks the connection"

Answer = dict[str, Any]


def get(settings: LoopSettings, path: str) -> Answer:
    return _request(settings, "GET", path)


def delete(settings: LoopSettings, path: str) -> Answer:
    return _request(settings, "DELETE", path)


def post(settings: LoopSettings, path: str, body: dict[str, Any]) -> Answer:
    given = {name: value for name, value in body.items() if value}
    return _request(settings, "POST", path, json.dumps(given).encode())


def upload(
    settings: LoopSettings, path: str, fields: dict[str, Any], files: dict[str, tuple[str, bytes]]
) -> Answer:
    boundary = os.urandom(16).hex()
    parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items() if value is not None]
    for name, (file_name, content) in files.items():
        plain = "".join(
            letter if letter.isprintable() and letter not in '"\\' else "_" for letter in file_name
        )
        parts.append((f'name="{name}"; filename="{plain}"', content))
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + content + b"\r\n"
        for names, content in parts
    )
    body += f"--{boundary}--\r\n".encode()
    return _request(settings, "POST", path, body, f"multipart/form-data; boundary={boundary}", UPLOAD_SECONDS)


def may_pass(refusal: Refusal) -> bool:
    """Whether the same request may succeed later."""
    return refusal.status >= 500 or refusal.status in (401, 408, 429)


def why_unreachable(error: object) -> str:
    """In a sandbox, "Connection refused" would wrongly say that control is down."""
    if isinstance(error, PermissionError) or _is_sandboxed():
        return (
            f"{_BLOCKED} ({error}), so control may well be up. Ask the user to allow it: "
            "`thermite attach --agent AGENT`, run outside the sandbox, does that"
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"{error}. To trust a certificate of your own, name its file in SSL_CERT_FILE"
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return f"{error}. This process has no network beyond its own loopback: a sandbox may be blocking it"
    return str(error)


def _is_sandboxed() -> bool:
    """As Claude Code and Codex say in their sandboxes' environments."""
    return bool(os.environ.get("SANDBOX_RUNTIME") or os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"))


def _request(
    settings: LoopSettings,
    method: str,
    path: str,
    body: bytes | None = None,
    content_type: str = "application/json",
    seconds: float = QUICK_SECONDS,
) -> Answer:
    # No handler for redirects, which would carry the token to another host.
    opener = urllib.request.OpenerDirector()
    if urlsplit(settings.url).hostname not in LOOPBACK:
        opener.add_handler(urllib.request.ProxyHandler())
    is_secure = settings.url.lower().startswith("https:")
    opener.add_handler(urllib.request.HTTPSHandler() if is_secure else urllib.request.HTTPHandler())
    headers = {"Content-Type": content_type, "Authorization": f"Bearer {settings.token}"}
    request = urllib.request.Request(settings.url + path, body, headers, method=method)
    try:
        with opener.open(request, timeout=seconds) as got:
            status, text = got.status, got.read()
    except (OSError, http.client.HTTPException) as error:
        why = why_unreachable(getattr(error, "reason", error))
        code = "blocked" if why.startswith(_BLOCKED) else None
        raise Refusal(f"cannot reach control at {settings.url}: {why}", status=503, code=code) from error
    try:
        answer = dict(json.loads(text))
    except (ValueError, TypeError):
        if status == 403 and _is_sandboxed():  # the sandbox's proxy answered
            raise Refusal(why_unreachable("HTTP 403"), status=503, code="blocked") from None
        raise Refusal(f"{settings.url} answered HTTP {status}, but not as control does", status=503) from None
    if status == 401:
        raise Refusal("control refuses this loop's token: run `thermite attach` with a new one", status=401)
    if status >= 300:
        raise Refusal(str(answer.get("error")), status=status, code=answer.get("code"))
    return answer
