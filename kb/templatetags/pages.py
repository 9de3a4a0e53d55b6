"""Filters and tags for every page."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from kb.engine.search import Excerpt
from kb.engine.tried import OUTCOME_WORDS, RELATION_WORDS
from kb.models import Item
from kb.protocol import labels, names, outcomes
from kb.protocol.times import parse_time, stamp
from kb.search import Hit

register = template.Library()
register.filter(names.spoken)
register.filter(outcomes.percent)

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_ACTORS = {
    "owner:ui": "the owner",
    "owner:api": "the owner, over REST",
    "owner:mcp": "the owner, over MCP",
    "owner:operator": "an operator",
    "agent:mcp": "an agent, over MCP",
}
_ACTIONS = {
    "kb_grant": "Folder granted",
    "kb_revoke": "Folder revoked",
    "kb_failed": "Catch-up failed",
}


@register.simple_tag
def is_demo() -> bool:
    return settings.THERMITE_DEMO


@register.simple_tag
def has_workspace() -> bool:
    return bool(settings.THERMITE_WORKSPACE_DIR)


@register.simple_tag
def icon(name: str) -> str:
    sprite = static("thermite/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"></use></svg>', sprite, name)


@register.simple_tag(takes_context=True)
def menu_link(context: template.RequestContext, route: str, label: str) -> str:
    """A link of the sidebar, marked on its own page and on the pages under it."""
    url = reverse(route)
    current = "page" if context.request.path.startswith(url) else "false"
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', url, current, icon(route), label)


@register.filter
def ago(when: datetime | str) -> str:
    moment, now = parse_time(when), timezone.now()
    # A rig's clock may run ahead of control's.
    words = "a moment" if (now - moment).total_seconds() < 60 else timesince(moment, now, depth=1)
    return format_html(
        '<time datetime="{0}" title="{0}">{1} ago</time>', stamp(moment), words.replace("\xa0", " ")
    )


@register.filter
def clock(when: datetime | str) -> str:
    moment = parse_time(when)
    return format_html('<time datetime="{}">{} UTC</time>', stamp(moment), f"{moment:%Y-%m-%d %H:%M:%S}")


@register.filter
def who(actor: str) -> str:
    return _ACTORS.get(actor, actor)


@register.filter
def action_words(action: str) -> str:
    """An action of the audit log."""
    return _ACTIONS.get(action) or names.spoken(action.removeprefix("kb_")).capitalize().replace("Mcp", "MCP")


@register.filter
def figure(value: float) -> str:
    return f"{value:,.10g}"


@register.filter
def pretty_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def plain(value: Any) -> str:
    """A JSON value on one line, and a text as it is."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@register.filter
def marked(excerpt: Excerpt) -> str:
    parts = (format_html("<mark>{}</mark>", text) if hit else escape(text) for text, hit in excerpt.parts())
    return mark_safe("".join(parts))


@register.filter
def excerpt(hit: Hit) -> str:
    """Where its text matches, without saying the title twice: many a text starts with it."""
    title, body = hit.item.title, hit.item.body
    found = hit.marker.excerpt(body.removeprefix(title))
    by_meaning = hit.score is not None and not hit.title.marks
    if not (found.marks or by_meaning):
        return ""
    return format_html('<span class="excerpt">{}</span>', marked(found))


@register.filter
def web_link(url: str) -> str:
    """A link only for http and https: agents write these addresses."""
    if not _WEB_ADDRESS.fullmatch(url):
        return url
    return format_html('<a href="{0}" rel="noopener noreferrer nofollow">{0}</a>', url)


@register.filter
def kind_label(item: Item) -> str:
    return labels.kind_label(item.kind, item.sub, item.ref)


@register.filter
def standing(item: Item) -> str:
    fields = {"kind": item.kind, "sub": item.sub, "result": item.result, "verdict": item.facts.get("verdict")}
    return labels.standing(fields) or ""


@register.filter
def marks(item: Item | Mapping[str, Any]) -> str:
    """The badge of an item, or of one as on the wire, that is retracted or rests on a retracted one."""
    fields = item if isinstance(item, Mapping) else vars(item)
    if fields.get("retracted"):
        return mark_safe('<span class="badge retracted">retracted</span>')
    if fields.get("doubted"):
        return mark_safe('<span class="badge doubted" title="It rests on a retracted item">doubted</span>')
    return ""


@register.filter
def outcome_badge(outcome: str | None) -> str:
    return format_html('<span class="badge {}">{}</span>', outcome, OUTCOME_WORDS[outcome]) if outcome else ""


@register.filter
def relation_words(relation: str) -> str:
    return RELATION_WORDS.get(relation, "")


@register.simple_tag
def counts_line(counts: dict[str, int], journal: int, runs: int) -> str:
    return labels.counts_line(counts, journal=journal, runs=runs)
