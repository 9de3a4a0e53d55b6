"""Replaces secrets in what agents and logs wrote, before it is stored.

A secret is known by its form, by the name that code gives it, or by the file that holds it. Nothing else is
judged by how random it looks, so hashes, ids and base64 data are left alone.
"""

import importlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kb.changes.diffs.files import may_hold_secrets
from kb.protocol import named_secrets
from kb.protocol.caching import cached_property
from kb.protocol.text import with_texts

MARK = "[secret removed]"

_ALONE = r"(?<![A-Za-z0-9])"
# An escaped line break, a URL's escape or a terminal's colour code ends in a letter, but in no word.
_ESCAPE = re.compile(r"\\[nrt]|%(?:20|3D|3A|0A)|\[[0-9;]{1,12}m(?=\w)")
_BASE64 = r"[A-Za-z0-9+/=]"
# Between two lines of a private key, which may stand in a diff or in quotes.
_LINE_BREAK = r"""[\s\\"',+-]{1,60}?"""
_KEYS_LINE = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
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
    _Detector("Slack token", r"x(?:oxe\.xox[bp]|ox[a-z]|app|wfp)-(?=[\w%-]{0,40}\d)[\w%-]{20,}"),
    _Detector("Slack token", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})", group=1),
    _Detector("Discord webhook", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})", group=1),
    _Detector("Stripe key", r"k_live_\w{24}", "stripe.StripeDetector"),
    _Detector("API key", r"sk-(?=[\w-]{0,40}[A-Za-z0-9]{16}|[\w-]{80})[\w-]{20,}"),  # OpenAI, Anthropic
    _Detector("GitHub token", r"github_pat_\w{22,}"),
    _Detector("GitLab token", r"glpat-[\w-]{20,}"),
    _Detector("Google API key", r"AIza[\w-]{35}(?![\w+/=-])"),
    _Detector("Google API key", rf"AQ\.{_MIXED_CASE}[\w-]{{40,}}"),
    _Detector("Groq key", rf"gsk_{_MIXED_CASE}[A-Za-z0-9]{{40,}}"),
    _Detector("xAI key", rf"xai-{_MIXED_CASE}[A-Za-z0-9]{{40,}}"),
    _Detector("Replicate token", rf"r8_{_MIXED_CASE}[A-Za-z0-9]{{30,}}"),
    _Detector("Hugging Face token", rf"hf_{_MIXED_CASE}[A-Za-z0-9]{{34,}}"),
    _Detector("PyPI token", r"pypi-AgE[\w-]{50,}"),
    _Detector("Weights & Biases key", r"wandb_v1_\w{40,}"),
    _Detector("Thermite token", rf"thm_{_MIXED_CASE}[\w-]{{43,}}"),
    _Detector("Thermite token", rf"agent_{_MIXED_CASE}[\w-]{{43}}(?![\w-])"),
    _Detector("Thermite token", r"harness_[0-9a-f]{32}"),
    # A sender may have cut its text in the middle of a key.
    _Detector(
        "part of a key",
        "…",
        pattern=_ALONE
        + r"(?:gh[pousr]_|github_pat_|glpat-|sk-|hf_|gsk_|xai-|r8_|thm_|npm_|xox.-|AIza|AKIA|AQ\.)"
        r"(?=[\w-]{0,20}[A-Z0-9])[\w-]{6,200}+(?=…)",
    ),
    _Detector("Weights & Biases key", r"wandb login (?:--\w+ )*([0-9a-f]{40})", group=1),
    _Detector(
        "bearer token",
        "Authorization",
        pattern=r"""Authorization["']?: ["']?(?:Token|Basic) ([\w+/=-]{16,})""",
        group=1,
    ),
    _Detector("bearer token", r"Bearer ((?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{16,})", group=1),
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
        pattern=rf"(?s)-----BEGIN {_KEYS_LINE}(?:(?:(?!-----BEGIN).){{20,12000}}?-----END {_KEYS_LINE}"
        rf"|(?:{_LINE_BREAK}{_BASE64}{{16,}}+)++)",
    ),
    # A diff's context may show only a key's last lines. The second choice passes over other base64 at once.
    _Detector(
        "private key",
        rf"-----END {_KEYS_LINE}",
        pattern=rf"((?:{_BASE64}{{16,}}+{_LINE_BREAK}(?=[A-Za-z0-9/]|-----END))*+"
        rf"(?:(?<![A-Za-z0-9]){_BASE64}{{4,15}}+[ \"',]*[\r\n\\]{_LINE_BREAK})?(?<=[^A-Za-z0-9])"
        rf"-----END {_KEYS_LINE})|(?:{_BASE64}{{16,}}+{_LINE_BREAK})++|{_BASE64}++",
        group=1,
    ),
    # Git heads a hunk with the last line above it that starts with a letter, and that may be a key's.
    _Detector(
        "private key",
        "@@ ",
        pattern=rf"@@ ((?=[A-Za-z]*+[0-9+/=]){_MIXED_CASE}{_BASE64}{{24,80}})(?!\S)",
        group=1,
    ),
]
# Some of the library's patterns stop at a fixed length, and a longer key's end must go too.
_REST_OF_THE_KEY = re.compile(r"[\w-]*", re.ASCII)
_FILE = "file of secrets"
_PATCH = re.compile(
    r'^diff --git "?a/(?P<paths>.*)\n(?:(?:[ +@\\-]|(?:index|new|old|deleted|similarity|rename) ).*\n?)*+',
    re.MULTILINE,
)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def screened(value: Any) -> tuple[Any, list[str]]:
    """A JSON value with `MARK` in place of each secret, and the kind of each secret that it held.

    Screen a text before cutting it: a part of a secret may not be known as one.
    """
    whole = json.dumps(value, ensure_ascii=False, check_circular=False, default=str)
    detectors = [detector for detector in _DETECTORS if detector.hinted.search(whole)]
    kinds: list[str] = []

    def is_suspect(text: str) -> bool:
        for detector in detectors:
            if detector.hinted.search(text):
                return True
        return "diff --git " in text or named_secrets.may_name_a_secret(text)

    def screen(text: str) -> str:
        if not is_suspect(text):
            return text
        parts, place = [], 0
        for secret in _secrets(text, detectors):
            parts += [text[place : secret.start], "" if secret.kind == _FILE else MARK]
            place = secret.end
            kinds.append(secret.kind)
        return "".join([*parts, text[place:]])

    if not (detectors or is_suspect(whole)):
        return value, []
    return with_texts(
        _without_secret_settings(value, kinds) if '"setting"' in whole else value, screen
    ), kinds


def secrets_in(text: str) -> list[Secret]:
    return list(_secrets(text, _DETECTORS))


def _secrets(text: str, detectors: list[_Detector]) -> Iterator[Secret]:
    """In order, and apart."""
    found = []
    for detector in detectors:
        if not detector.hinted.search(text):
            continue
        unescaped = _ESCAPE.sub(lambda escape: "\\" * len(escape[0]), text)
        for match in (match for pattern in detector.patterns for match in pattern.finditer(unescaped)):
            start, end = match.span(detector.group)
            if detector.plugin and (rest := _REST_OF_THE_KEY.match(text, end)):
                end = rest.end()
            if not text.startswith("-----END", start):
                found.append(Secret(start, end, detector.kind))
    found += [Secret(*span, "key or password") for span in named_secrets.named_secrets(text)]
    found += [Secret(*span, _FILE) for span in _patches_of_secret_files(text)]
    place = 0
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if secret.end > place:
            yield secret._replace(start=max(secret.start, place))
            place = secret.end


def _patches_of_secret_files(text: str) -> Iterator[tuple[int, int]]:
    """A file's old name counts too, since a renamed `.env` holds what it held."""
    for patch in _PATCH.finditer(text) if "diff --git " in text else ():
        if any(may_hold_secrets(path.strip('"')) for path in re.split(r' "?b/', patch["paths"])):
            yield patch.span()


def _without_secret_settings(value: Any, kinds: list[str]) -> Any:
    """A change of a setting holds its name and its values in separate fields."""
    if isinstance(value, list):
        return [_without_secret_settings(inner, kinds) for inner in value]
    if not isinstance(value, dict):
        return value
    value = {name: _without_secret_settings(inner, kinds) for name, inner in value.items()}
    for side in ("before", "after") if "setting" in value else ():
        if value.get(side) and any(named_secrets.named_secrets(f'{value["setting"]} = "{value[side]}"')):
            value[side] = MARK
            kinds.append("key or password")
    return value
