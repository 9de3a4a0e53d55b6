"""What the admin's lists share: they change nothing, and stay quick over millions of rows."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from kb.protocol.errors import Refusal


class BoundedPaginator(Paginator):
    """Counts no further than anyone would page. Filters and search reach the rest."""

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

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_owner_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser

    def act_on_each(
        self, request: HttpRequest, rows: QuerySet[Any], action: Callable[[Any], None], *, done: str
    ) -> None:
        for row in rows:
            try:
                action(row)
            except Refusal as refusal:
                self.message_user(request, f"{row}: {refusal.message}", messages.WARNING)
            else:
                self.message_user(request, f"{row}: {done}.", messages.SUCCESS)


def listed_filter(field: str, values: list[str] | tuple[str, ...]) -> type[admin.SimpleListFilter]:
    """A filter over known values. Django's own would scan the table to find them."""

    class Listed(admin.SimpleListFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(value, value) for value in values]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            return queryset.filter(**{field: self.value()}) if self.value() in values else queryset

    return Listed


def pretty(value: Any) -> str:
    return format_html("<pre>{}</pre>", json.dumps(value, ensure_ascii=False, indent=2))
