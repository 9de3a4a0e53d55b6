"""What the admin's lists share: nothing is edited by hand, and they stay quick over millions of rows."""

import json
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode

from kb.protocol.caching import cached_property


class BoundedPaginator(Paginator):
    """Stops counting at `MOST`, since counting millions of rows is slow. Filters reach the rest."""

    MOST = 10_000

    @cached_property
    def count(self) -> int:
        assert isinstance(self.object_list, QuerySet)
        return self.object_list.order_by().values("pk")[: self.MOST].count()


class ReadOnlyAdmin(admin.ModelAdmin):
    """Nobody adds, edits or deletes here, a superuser included. Actions call what the pages call."""

    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._offered: dict[str, tuple[Callable[..., Any], str, str]] = {}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def offer(self, action: Callable[..., Any], *, description: str, permission: str) -> None:
        self._offered[action.__name__] = (action, description, permission)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {
            name: (action, name, description)
            for name, (action, description, permission) in self._offered.items()
            if request.user.has_perm(permission)
        }

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if "%00" in request.GET.urlencode():  # Postgres takes no NUL, not even to compare with
            return redirect(f"{request.path}?e=1")
        return super().changelist_view(request, extra_context)

    def render_change_form(self, request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        page: Any = super().render_change_form(request, *arguments, **named)
        # "View on site" leads to the owner's pages, which refuse staff.
        page.context_data["has_absolute_url"] &= request.user.is_superuser
        return page


class RelatedFilter(admin.RelatedFieldListFilter):
    """Always applies. Django ignores its own filter when there are fewer than two values to choose from."""

    def has_output(self) -> bool:
        return True


def listed_filter(field: str, values: list[str] | tuple[str, ...]) -> type[admin.SimpleListFilter]:
    """A filter that offers known values, and takes any. Django's own would scan the table to find them."""

    class Listed(admin.SimpleListFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(value, value) for value in dict.fromkeys([*values, self.value()]) if value]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{field: self.value()}) if self.value() else queryset

    return Listed


def pretty(value: Any) -> str:
    return format_html("<pre>{}</pre>", json.dumps(value, ensure_ascii=False, indent=2))


def link_to(row: Model | None) -> str:
    if row is None:
        return "-"
    page = reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
    return format_html('<a href="{}">{}</a>', page, row)


def link_to_list(model: type[Model], label: object, **filters: object) -> str:
    page = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return format_html('<a href="{}?{}">{}</a>', page, urlencode(filters), label)  # type: ignore[arg-type]
