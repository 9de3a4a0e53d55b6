"""The admin's actions. Each calls the function that the pages call, for staff who hold its permission."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kb.admin_base import ReadOnlyAdmin
from kb.protocol.errors import Refusal

MAX_ROWS = 200

Act = Callable[..., str]


def action_on(
    model: type[Model], description: str, *, permission: str, form: type[forms.Form] | None = None
) -> Callable[[Act], Act]:
    """Offer `act(row, actor, **fields)` on a model's list, from any app. It returns what to tell the user.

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
                try:
                    messages.success(
                        request, act(row, _actor(request), **(asked.cleaned_data if asked else {}))
                    )
                except Refusal as refusal:
                    messages.warning(request, f"{model._meta.verbose_name} {row.pk}: {refusal.message}")
            return None

        action.__name__ = act.__name__
        listed = admin.site.get_model_admin(model)
        assert isinstance(listed, ReadOnlyAdmin)
        listed.offer(action, description=description, permission=permission)
        return act

    return register


def _actor(request: HttpRequest) -> str:
    return "owner:ui" if request.user.is_superuser else f"staff:{request.user.get_username()}"
