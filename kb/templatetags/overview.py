"""Filters and tags for the overviews."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from kb.engine.tried.sentences import win_name
from kb.protocol.text import counted

register = template.Library()

_STATES = {"reset": "rig was reset", "removed": "rig was removed", "away": "rig is away"}
_TONED = ("running", "paused", "away", "retracted")


@register.filter
def state_badge(state: str) -> str:
    """Of a `Run.state`."""
    return format_html(
        '<span class="badge {}">{}</span>', state if state in _TONED else "", _STATES.get(state, state)
    )


@register.filter
def tries(count: int) -> str:
    return counted(count, "try", "tries")


@register.filter
def beyond(count: int, shown: Sequence[Any]) -> int:
    return count - len(shown)


@register.filter
def with_code(sentence: str) -> str:
    """A sentence that has its commands in backticks."""
    parts = enumerate(sentence.split("`"))
    return format_html_join(
        "", "{}", ([format_html("<code>{}</code>", part) if n % 2 else part] for n, part in parts)
    )


@register.simple_tag(takes_context=True)
def in_folder(context: template.Context, route: str, **asked: str) -> str:
    """The address of a page that reads the same folders as this one."""
    query = urlencode(
        {name: value for name, value in ({"folder": context.get("folder")} | asked).items() if value}
    )
    return reverse(route) + (f"?{query}" if query else "")


@register.simple_tag(takes_context=True)
def run_name(context: template.Context, found: Mapping[str, Any]) -> str:
    """The run of a finding, with its campaign unless the page is about one campaign."""
    return found["run"] if context.get("folder") else f"{found['campaign']}/{found['run']}"


@register.simple_tag
def named(title: str, changes: Sequence[Mapping[str, Any]]) -> str:
    return win_name(title, changes) or "(no description)"
