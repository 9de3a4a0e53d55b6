"""Replaces well-known secrets in what agents and logs wrote, before it is stored.

Only a secret with a distinctive form is known. Nothing is judged by how random it looks, so hashes, ids and
base64 data are left alone.
"""

import importlib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from kb.protocol.text import with_texts

MARK = "[secret removed]"

_ALONE = r"(?<![A-Za-z0-9])"
_MIXED_CASE = r"(?=[\w-]{0,60}[A-Z])(?=[\w-]{0,60}[a-z])"


class _Detector:  # not a dataclass: importing that module would slow every commit's hook
    def __init__(
        self, kind: str, hint: str, plugin: str | None = None, *, pattern: str | None = None, group: int = 0
    ) -> None:
        self.kind = kind
        # Starts with a literal, which `re` finds many times sooner than it tries a whole pattern.
        self.hint = hint
        self.plugin = plugin  # detect-secrets' detector
        self.pattern = pattern  # for what that library lacks, or finds only the start of
        self.group = group  # the part of a match that is secret

    @cached_property
    def hinted(self) -> re.Pattern[str]:
        return re.compile(self.hint)

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        if self.plugin is None:
            return [re.compile(self.pattern or _ALONE + self.hint, re.ASCII)]
        module, name = self.plugin.split(".")  # imported late: the library is slow to load
        return list(getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name).denylist)


_DETECTORS = [
    _Detector("AWS access key", r"A(?:3T[A-Z0-9]|BIA|CCA|KIA|SIA)[0-9A-Z]{16}", "aws.AWSKeyDetector"),
    _Detector("GitHub token", r"gh[pousr]_\w{36}", "github_token.GitHubTokenDetector"),
    _Detector("JSON web token", r"eyJ[\w=-]{8,2000}+\.eyJ[\w=-]++\.[\w-]{10}", "jwt.JwtTokenDetector"),
    _Detector("npm token", r"npm_[\w-]{36}", "npm.NpmDetector"),
    _Detector("SendGrid key", r"SG\.[\w-]{22}\.", "sendgrid.SendGridDetector"),
    _Detector("Slack token", r"xox[abposr]-\d", "slack.SlackDetector"),
    _Detector("Slack token", r"://hooks\.slack\.com/", "slack.SlackDetector"),
    _Detector("Stripe key", r"k_live_\w{24}", "stripe.StripeDetector"),
    _Detector("API key", r"sk-(?=[\w-]{0,40}[A-Za-z0-9]{16}|[\w-]{80})[\w-]{20,}"),  # OpenAI, Anthropic
    _Detector("GitHub token", r"github_pat_\w{22,}"),
    _Detector("GitLab token", r"glpat-[\w-]{20,}"),
    _Detector("Google API key", r"AIza[\w-]{35}(?![\w+/=-])"),
    _Detector("Hugging Face token", rf"hf_{_MIXED_CASE}[A-Za-z0-9]{{34,}}"),
    _Detector("PyPI token", r"pypi-AgE[\w-]{50,}"),
    _Detector("Weights & Biases key", r"wandb_v1_\w{40,}"),
    _Detector("Thermite token", rf"thm_{_MIXED_CASE}[\w-]{{43,}}"),
    _Detector("Thermite token", rf"agent_{_MIXED_CASE}[\w-]{{43}}(?![\w-])"),
    _Detector("Thermite token", r"harness_[0-9a-f]{32}"),
    # These look like any hash, and are known only by the name beside them.
    _Detector("Weights & Biases key", r"WANDB_API_KEY\W{1,5}([0-9a-f]{40})", group=1),
    _Detector("AWS secret key", r"AWS_SECRET_ACCESS_KEY\W{1,5}([A-Za-z0-9/+]{40})", group=1),
    _Detector("AWS secret key", r"aws_secret_access_key\W{1,5}([A-Za-z0-9/+]{40})", group=1),
    _Detector("Azure storage key", r"AccountKey=([A-Za-z0-9/+]{86}==)", group=1),
    _Detector(
        "password in a URL",
        r"://[^\s/:@]{0,200}:[^\s/]{1,200}@",
        pattern=r"""://[^\s/:@"'\[]{0,200}:(?![<{$*%\[])([^\s/"]{1,200})@(?=[\w\[])""",
        group=1,
    ),
    _Detector(
        "private key",
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY",
        # Up to its last line or, where it was cut short, as far as its base64 goes.
        pattern=r"(?s)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----BEGIN).){20,12000}?-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,}+)++)",
    ),
]
# Some of the library's patterns stop at a fixed length, and a longer key's end must go too.
_REST_OF_THE_KEY = re.compile(r"[\w-]*", re.ASCII)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def screened(value: Any) -> tuple[Any, list[str]]:
    """A JSON value with `MARK` in place of each secret, and the kind of each secret that it held."""
    detectors = _hinted(json.dumps(value, ensure_ascii=False, check_circular=False, default=str), _DETECTORS)
    kinds: list[str] = []

    def screen(text: str) -> str:
        parts, place = [], 0
        for secret in _secrets(text, detectors):
            parts += [text[place : secret.start], MARK]
            place = secret.end
            kinds.append(secret.kind)
        return "".join([*parts, text[place:]])

    return (with_texts(value, screen) if detectors else value), kinds


def secrets_in(text: str) -> list[Secret]:
    return list(_secrets(text, _DETECTORS))


def _hinted(text: str, detectors: list[_Detector]) -> list[_Detector]:
    return [detector for detector in detectors if detector.hinted.search(text)]


def _secrets(text: str, detectors: list[_Detector]) -> Iterator[Secret]:
    """In order, and apart."""
    found = []
    for detector in _hinted(text, detectors):
        for match in (match for pattern in detector.patterns for match in pattern.finditer(text)):
            start, end = match.span(detector.group)
            if detector.plugin and (rest := _REST_OF_THE_KEY.match(text, end)):
                end = rest.end()
            found.append(Secret(start, end, detector.kind))
    place = 0
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if secret.end > place:
            yield secret._replace(start=max(secret.start, place))
            place = secret.end
