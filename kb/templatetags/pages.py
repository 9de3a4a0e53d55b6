"""Filters and tags for every page."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.timesince import timesince

from kb.engine.search import Excerpt
from kb.engine.tried import OUTCOME_WORDS, RELATION_WORDS
from kb.engine.tried.answers import evidence_of
from kb.engine.tried.sentences import WITHIN_NOISE, remarks_on
from kb.models import Campaign, Item
from kb.protocol import labels, names, outcomes
from kb.protocol.items import Key
from kb.protocol.items.rendering import Rendered, render
from kb.protocol.names import TRY_KINDS
from kb.protocol.times import parse_time, stamp
from kb.protocol.tries import Try
from kb.search import Hit
from kb.tried import tries_of

register = template.Library()

Shown = Item | Try | Mapping[str, Any]

_NO_IDEA_TRIED = {
    "baseline": "Later tries are measured against it",
    "rerun": "It measures the same code again",
    "note": "Nothing was tried",
    "unmeasured": "The machine or the set-up failed, not the idea",
}
register.filter(names.spoken)
register.filter(outcomes.percent)

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_SETTINGS = {
    "tokens": "Tokens",
    "colleagues": "Colleagues",
    "alerts": "Alerts",
    "mcp-servers": "Providers",
    "audit": "Audit log",
}
_ACTORS = {
    "owner:ui": "the owner",
    "owner:api": "the owner, over REST",
    "owner:mcp": "the owner, over MCP",
    "owner:operator": "an operator",
    "agent:mcp": "an agent, over MCP",
}
# Of actors such as `loop:gpu-2`.
_ROLES = {"loop": "a loop", "rig": "a rig", "staff": "staff", "superuser": "a superuser"}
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
    here = bool(settings_tabs(context)) if route == "settings" else context.request.path.startswith(url)
    current = "page" if here else "false"
    return format_html('<a href="{}" aria-current="{}">{}{}</a>', url, current, icon(route), label)


@register.simple_tag(takes_context=True)
def settings_tabs(context: template.RequestContext) -> list[tuple[str, str, bool]]:
    """On a page of Settings: each tab's address and label, and whether it is this page's."""
    urls = {reverse(route): label for route, label in _SETTINGS.items()}
    tabs = [(url, label, context.request.path.startswith(url)) for url, label in urls.items()]
    return tabs if any(current for *_, current in tabs) else []


@register.simple_tag
def campaign_names() -> str:
    """The suggestions of a `CampaignField`."""
    known = Campaign.objects.listed().values_list("name")
    options = format_html_join("", '<option value="{}">', known)
    return format_html('<datalist id="campaign-names">{}</datalist>', options)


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
    caller, _, program = actor.partition("/")
    if program and caller in _ACTORS:
        return f"{program} (for {_ACTORS[caller].partition(',')[0]})"
    role, _, name = actor.partition(":")
    return _ACTORS.get(actor) or (f"{name} ({_ROLES[role]})" if name and role in _ROLES else actor)


@register.filter
def action_words(action: str) -> str:
    """An action of the audit log."""
    return _ACTIONS.get(action) or names.spoken(action.removeprefix("kb_")).capitalize().replace("Mcp", "MCP")


@register.filter
def detail_words(details: Mapping[str, Any]) -> list[tuple[str, str]]:
    """An audit entry's details. In a template, `details.items` would find a detail of that name."""
    return [
        (names.spoken(name), names.spoken(plain(value)) if name in ("kind", "mode") else _listed(value))
        for name, value in details.items()
        if value not in (None, "", [], {})
    ]


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {plain(part)}" for name, part in value.items())
    return ", ".join(map(plain, value)) if isinstance(value, list) else plain(value)


@register.filter
def figure(value: float) -> str:
    return f"{value:,.10g}"


@register.filter
def measurement(point: Any) -> str:
    """A chart's value, with fewer digits when it was worked out and not measured."""
    return f"{point.value:,.6g}" if point.estimated else figure(point.value)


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
    title, body = hit.item.title, text_of(hit.item)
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
def result_words(item: Item) -> str:
    """An experiment's result, an attempt's verdict, or whether a claim is verified."""
    result = _rendered(item).result if item.kind == "experiment" else None
    verdict = _for_people(item.facts).get("verdict")
    return (
        labels.result_words({"kind": item.kind, "sub": item.sub, "result": result, "verdict": verdict}) or ""
    )


@register.filter
def text_of(item: Item) -> str:
    """Its text for a page. A doubted run's champion was retracted, so it is not called the best."""
    if item.kind == "run" and item.doubted:
        return without_champion(item)
    return _rendered(item).body if item.kind in TRY_KINDS else item.body


@register.filter
def without_champion(record: Item) -> str:
    return _rendered(record, champion=None).body


def _rendered(item: Item, **other_facts: Any) -> Rendered:
    # Only a run's text names its campaign. Looking that up for a try would cost a query.
    run, campaign = (item.ref, item.campaign.name) if item.kind == "run" else ("", "")
    return render(Key(run, item.kind, item.ref), _for_people(item.facts) | other_facts, campaign=campaign)


def _for_people(facts: dict[str, Any]) -> dict[str, Any]:
    """With "win confirmed" in place of `win_confirmed`."""
    if verdict := facts.get("verdict"):
        facts = facts | {"verdict": verdict | {"verdict": names.spoken(verdict["verdict"])}}
    return facts | ({"result": names.spoken(facts["result"])} if "result" in facts else {})


@register.filter
def weighed(rows: Iterable[Any]) -> list[Any]:
    """Items, or what holds one as its `item`. Each half of a try gains `as_try`, for its badges."""
    rows = list(rows)
    for item, one in tries_of([getattr(row, "item", row) for row in rows]).items():
        item.as_try = one  # type: ignore[attr-defined]
    return rows


@register.filter
def badges(item: Shown) -> str:
    """Its outcome and its marks. A retraction voids the outcome, and so does a role that tries no idea."""
    fields = _fields_of(item)
    is_void = fields.get("retracted") or fields.get("role") in _NO_IDEA_TRIED
    return format_html("{} {}", "" if is_void else outcome_badge(fields["outcome"]), marks(item))


@register.filter
def marks(item: Shown | None, lucky: str = WITHIN_NOISE) -> str:
    """The badges of an item or a try whose result is not to be taken at its word."""
    fields = _fields_of(item)
    if fields.get("retracted"):
        return mark_safe('<span class="badge retracted">retracted</span>')
    badges, role = [], fields.get("role", "try")
    if fields.get("doubted"):
        badges.append(("doubted", "It rests on a retracted item", "doubted"))
    if fields.get("suspect"):
        badges.append(("suspect", " ".join(fields["suspect"]), "suspect"))
    if role != "try":
        badges.append((role, _NO_IDEA_TRIED[role], role))
    elif fields.get("strength") == "within_noise":
        badges.append(("", "It may be luck", lucky))
    return format_html_join(" ", '<span class="badge {}" title="{}">{}</span>', badges)


@register.filter
def remarks(one: Try) -> list[str]:
    return remarks_on(_fields_of(one))


def _fields_of(item: Shown | None) -> Mapping[str, Any]:
    if isinstance(item, Try):
        return {**evidence_of(item), "doubted": item.doubted, "outcome": item.outcome}
    if isinstance(item, Item):
        return {**vars(item), **_fields_of(getattr(item, "as_try", None))}
    return item or {}


@register.filter
def outcome_badge(outcome: str | None) -> str:
    return (
        format_html('<span class="badge {}">{}</span>', outcome, OUTCOME_WORDS.get(outcome, outcome))
        if outcome
        else ""
    )


@register.filter
def relation_words(relation: str) -> str:
    return RELATION_WORDS.get(relation, "")


@register.simple_tag
def counts_line(counts: dict[str, int], journal: int, runs: int) -> str:
    return labels.counts_line(counts, journal=journal, runs=runs)
