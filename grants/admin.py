from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest

import kb.admin  # noqa: F401 - registers the lists that the actions below join
from grants import audit, granting
from grants.admin_actions import action_on
from grants.models import AuditEntry, Grant, Token
from grants.rigs import accept_key
from grants.tokens import revoke_token
from kb.admin_base import ReadOnlyAdmin, RelatedFilter, listed_filter
from kb.models import Campaign, Rig
from kb.pages.access import actor_of
from kb.protocol.text import cut

_COMMON_ACTIONS = [
    "kb_grant",
    "kb_revoke",
    "kb_import",
    "kb_failed",
    "kb_event_skipped",
    "item_retracted",
    "item_redacted",
    "secrets_removed",
    "command_issued",
    "token_issued",
    "token_revoked",
    "rig_key_changed",
    "rig_reset",
]


@admin.register(Grant)
class GrantAdmin(ReadOnlyAdmin):
    list_display = ["campaign", "reads", "granted_by", "granted_at"]
    list_filter = [("campaign", RelatedFilter), ("reads", RelatedFilter)]
    search_fields = ["campaign__name", "reads__name"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    list_display = ["name", "role", "prefix", "created_at", "last_use", "revoked_at"]
    list_filter = ["role", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["name"]


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "action", "actor", "summary"]
    list_filter = [listed_filter("action", _COMMON_ACTIONS)]
    sortable_by = ()
    search_fields = ["action", "actor", "details"]

    @admin.display(description="details")
    def summary(self, entry: AuditEntry) -> str:
        return cut(", ".join(f"{name}: {value}" for name, value in entry.details.items()), 140)


class AuditedAdmin(admin.ModelAdmin):
    """Django's own pages for users and groups, whose changes also go to the audit log."""

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        _audit(request, obj, "added")
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        if fields := [name for part in message for name in part.get("changed", {}).get("fields", ())]:
            _audit(request, obj, "changed", changed=fields)
        return super().log_change(request, obj, message)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for row in queryset:
            _audit(request, row, "removed")
        return super().log_deletions(request, queryset)


def _audit(request: HttpRequest, row: User | Group, verb: str, **details: Any) -> None:
    """With the rights that the user or the group holds now."""
    if isinstance(row, User):
        kinds = {"superuser": row.is_superuser, "staff": row.is_staff, "inactive": not row.is_active}
        details["status"] = [kind for kind, holds in kinds.items() if holds]
        details["groups"] = list(row.groups.values_list("name", flat=True))
    held = row.user_permissions if isinstance(row, User) else row.permissions
    details["permissions"] = list(held.values_list("codename", flat=True))
    audit.record(actor=actor_of(request), action=f"{row._meta.model_name}_{verb}", name=str(row), **details)


admin.site.unregister([User, Group])


@admin.register(User)
class AuditedUserAdmin(AuditedAdmin, UserAdmin):
    pass


@admin.register(Group)
class AuditedGroupAdmin(AuditedAdmin, GroupAdmin):
    pass


class FolderForm(forms.Form):
    reads = forms.ModelChoiceField(Campaign.objects.listed(), label="The folder that they may read")


class FingerprintForm(forms.Form):
    fingerprint = forms.CharField(
        max_length=200, help_text="As `thermite rig status` prints it on that machine."
    )


@action_on(
    Campaign, "Let the selected campaigns read a folder", permission="grants.add_grant", form=FolderForm
)
def grant_folder(campaign: Campaign, actor: str, reads: Campaign) -> str:
    return granting.grant(campaign=campaign.name, reads=reads.name, actor=actor)


@action_on(Grant, "Revoke the selected grants", permission="grants.delete_grant")
def revoke_grant(granted: Grant, actor: str) -> str:
    return granting.revoke(campaign=granted.campaign.name, reads=granted.reads.name, actor=actor)


@action_on(Rig, "Accept the selected rig’s new key", permission="kb.accept_rig_key", form=FingerprintForm)
def accept_rig_key(rig: Rig, actor: str, fingerprint: str) -> str:
    accept_key(name=rig.name, fingerprint=fingerprint, actor=actor)
    return f"Control now takes {rig}’s reports under its new key."


@action_on(Token, "Revoke the selected tokens", permission="grants.delete_token")
def revoke(token: Token, actor: str) -> str:
    revoke_token(pk=token.pk, actor=actor)
    return f"{token} no longer works."
