"""Apprise, set up so that it calls only the address that it is given, and never repeats it."""

import logging
import re
from typing import Any

from kb.protocol.errors import Refusal

MAX_URL = 2000
TIMEOUT_SECONDS = 30

# Apprise's warnings quote parts of an address, and most addresses hold a secret.
logging.getLogger("apprise").propagate = False

_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")


def service_of(url: str) -> str:
    """The name of the service that `url` stands for. A refusal never quotes it."""
    return str(_service(url).service_name)


def send(url: str, *, title: str, body: str) -> None:
    """Raises a refusal that says why the message was not taken."""
    from apprise import Apprise, NotifyFormat

    with Apprise(_service(url)).notify(body, title, body_format=NotifyFormat.TEXT) as result:
        if result:
            return
        if status := _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs())):
            raise Refusal(f"The service answered with HTTP status {status[1]}.")
        raise Refusal("The service could not be reached, or did not take the message.")


def _service(url: str) -> Any:
    from apprise import Apprise, AppriseAsset  # slow to load, and most stores have no address

    if len(url) > MAX_URL or len(url.split()) != 1 or not url.isprintable():
        raise Refusal(f"url: give one address, without spaces, of at most {MAX_URL:,} characters")
    asset = AppriseAsset(
        app_id="Thermite",
        app_desc="Thermite",
        # By default a message links to icons on GitHub, which the owner's device would then fetch.
        app_url="",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,
        async_mode=False,
        service_timeout=TIMEOUT_SECONDS,
    )
    try:
        service: Any = Apprise.instantiate(url, asset=asset)
    except ValueError:  # from parsing a host or a port
        service = None
    if service is None:
        hint = "For a webhook of your own, start it with json:// or, for HTTPS, jsons://"
        raise Refusal(f"url: Apprise knows no such address, or a part of it is missing. {hint}")
    # Apprise reads a server of one's own that lacks a topic as a public topic of that name on ntfy.sh.
    if service.service_name == "ntfy" and service.mode == "cloud" and not _names_ntfy_sh(url):
        raise Refusal(
            "url: name ntfy's server and the topic, as in ntfys://HOST/TOPIC or https://ntfy.sh/TOPIC"
        )
    return service


def _names_ntfy_sh(url: str) -> bool:
    return bool(re.match(r"\w+://([^/]*@)?ntfy\.sh/", url, re.IGNORECASE)) or "mode=cloud" in url
