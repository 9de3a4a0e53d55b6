"""The admin's actions. Each calls the function that the pages call, for staff who hold its permission."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Max, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import capfirst

from grants.models import AuditEntry
from kb.admin_base import ReadOnlyAdmin
from kb.models import Item, StoredTry
from kb.pages.access import actor_of
from kb.protocol.errors import Refusal

MAX_ROWS = 200

Act = Callable[..., str]


def action_on(
    model: type[Model], description: str, *, permission: str, form: type[forms.Form] | None = None
) -> Callable[[Act], Act]:
    """Offer `act(row, actor=…, **fields)` on a model's list, from any app. It returns what to tell the user.

    With a `form`, a page asks for its fields first.
    """

    def register(act: Act) -> Act:
        def action(_: ReadOnlyAdmin, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse | None:
            chosen = list(rows[: MAX_ROWS + 1])
            if len(chosen) > MAX_ROWS:
                messages.error(request, f"Choose at most {MAX_ROWS} at a time.")
                return None
            asked = form(request.POST if "confirmed" in request.POST else None) if form else None
            if asked and not asked.is_valid():
                context = {"title": description, "opts": model._meta, "action": act.__name__, "rows": chosen}
                return render(
                    request, "admin/ask.html", {**admin.site.each_context(request), **context, "form": asked}
                )
            for row in chosen:
                _act_on(row, act, request, asked.cleaned_data if asked else {})
            return None

        action.__name__ = act.__name__
        listed = admin.site.get_model_admin(model)
        assert isinstance(listed, ReadOnlyAdmin)
        listed.offer(action, description=description, permission=permission)
        return act

    return register


def _act_on(row: Model, act: Act, request: HttpRequest, fields: dict[str, Any]) -> None:
    """Every action audits what it changes, so one that audited nothing found its work done already."""
    actor, newest = actor_of(request), AuditEntry.objects.aggregate(pk=Max("pk", default=0))["pk"]
    # An item goes by its id, since its title would stay in the session's messages after a redaction.
    name = f"{capfirst(row._meta.verbose_name)} {row.pk if isinstance(row, Item | StoredTry) else row}"
    try:
        said = act(row, actor=actor, **fields)
    except Refusal as refusal:
        messages.warning(request, f"{name}: {refusal.message}")
        return
    if AuditEntry.objects.filter(pk__gt=newest, actor=actor).exists():
        messages.success(request, said)
    else:
        messages.warning(request, f"{name}: there was nothing to change.")
