"""Calls this machine's harness with the supervisor's token."""

import json
import time
import uuid
from collections.abc import Callable
from typing import Any

from kb.protocol.names import require_name
from kb.protocol.secrets import keep_secret
from thermite.client import Client, Unreachable
from thermite.rig.settings import Settings

NOT_RUNNING = "the harness is not running: start it with `thermite rig serve`"


def harness_token(settings: Settings) -> str:
    return keep_secret(settings.harness_token_file, lambda: f"harness_{uuid.uuid4().hex}")


class HarnessClient:
    """Waits `patience` seconds for a harness that is restarting. A request sent twice is applied once."""

    def __init__(
        self, settings: Settings, *, patience: float = 0, when_away: Callable[[], None] = lambda: None
    ) -> None:
        self._url_file = settings.harness_url_file
        self._client = Client("", harness_token(settings), name="the harness", timeout=600)
        self._patience = patience
        self._when_away = when_away

    @property
    def url(self) -> str:
        try:
            return self._url_file.read_text().strip()
        except FileNotFoundError:
            raise Unreachable(NOT_RUNNING) from None

    def get(self, path: str, **params: Any) -> dict[str, Any]:
        return self._request("GET", path, params)

    def post(self, path: str, body: dict[str, Any] | bytes | None = None, **params: Any) -> dict[str, Any]:
        content = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
        return self._request(
            "POST", path, params, content=content, headers={"Idempotency-Key": uuid.uuid4().hex}
        )

    def wait_for_first_sync(self, run: str) -> None:
        """A new run's first brief should have its past research. The harness bounds the wait."""
        while self.get(f"/v1/runs/{require_name(run, field='run')}")["settling"]:
            time.sleep(0.05)

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, path: str, params: dict[str, Any], **options: Any) -> dict[str, Any]:
        options["params"] = {name: value for name, value in params.items() if value is not None}
        deadline = time.monotonic() + self._patience
        while True:
            try:
                self._client.url = self.url
                return self._client.request(method, path, **options)
            except Unreachable as error:
                if time.monotonic() >= deadline:
                    raise Unreachable(NOT_RUNNING) from error
                time.sleep(0.2)
                self._when_away()
