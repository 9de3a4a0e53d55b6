from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from grants.audit import OWNER_UI
from grants.models import AuditEntry, Grant, Token
from grants.tokens import revoke_token
from kb.admin_base import ReadOnlyAdmin, listed_filter
from kb.protocol.text import cut

_COMMON_ACTIONS = [
    "kb_grant",
    "kb_revoke",
    "kb_import",
    "kb_failed",
    "kb_event_skipped",
    "command_issued",
    "token_issued",
    "token_revoked",
    "rig_key_changed",
    "rig_reset",
]


@admin.register(Grant)
class GrantAdmin(ReadOnlyAdmin):
    list_display = ["campaign", "reads", "granted_by", "granted_at"]
    list_filter = ["campaign", "reads"]
    search_fields = ["campaign__name", "reads__name"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "role", "created_at", "revoked_at"]
    list_filter = ["role", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name"]
    actions = ["revoke"]

    @admin.action(description="Revoke the selected tokens", permissions=["owner"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        self.act_on_each(
            request, tokens, lambda token: revoke_token(pk=token.pk, actor=OWNER_UI), done="revoked"
        )


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "action", "actor", "summary"]
    list_filter = [listed_filter("action", _COMMON_ACTIONS)]
    sortable_by = ()
    search_fields = ["action", "actor", "details"]

    @admin.display(description="details")
    def summary(self, entry: AuditEntry) -> str:
        return cut(", ".join(f"{name}: {value}" for name, value in entry.details.items()), 140)
