from urllib.parse import urlsplit

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from briefings.commands import cancel_command
from briefings.models import Command, McpServer
from grants.admin_actions import action_on
from kb.admin_base import ReadOnlyAdmin, RelatedFilter, pretty


@admin.register(Command)
class CommandAdmin(ReadOnlyAdmin):
    list_display = ["issued_at", "kind", "rig", "run", "campaign", "status_now", "issued_by"]
    list_filter = ["status", "kind", ("rig", RelatedFilter)]
    list_select_related = ["rig", "campaign"]
    sortable_by = ()
    search_fields = ["uid", "run"]
    exclude = ["signed"]
    readonly_fields = ["as_signed"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Command]:
        return Command.objects.without_payloads()

    @admin.display(description="status")
    def status_now(self, command: Command) -> str:
        return command.status_now

    def as_signed(self, command: Command) -> str:
        return pretty(command.signed)


@action_on(Command, "Cancel the selected commands", permission="briefings.change_command")
def cancel(command: Command, actor: str) -> str:
    cancel_command(uid=command.uid, actor=actor)
    return f"{command} is cancelled."


@admin.register(McpServer)
class McpServerAdmin(ReadOnlyAdmin):
    """Many servers take their key in the address's path or query, so only its host is shown."""

    list_display = ["name", "host", "header", "added_at"]
    fields = ["name", "host", "header", "added_at"]
    search_fields = ["name"]

    def host(self, server: McpServer) -> str | None:
        return urlsplit(server.url).hostname

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return False  # a filter typed into the page's address would spell the key out
