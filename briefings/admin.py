from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from briefings.commands import cancel_command
from briefings.models import Command, McpServer
from grants.audit import OWNER_UI
from kb.admin_base import ReadOnlyAdmin, pretty


@admin.register(Command)
class CommandAdmin(ReadOnlyAdmin):
    list_display = ["issued_at", "kind", "rig", "run", "campaign", "status_now", "issued_by"]
    list_filter = ["status", "kind", "rig"]
    list_select_related = ["rig", "campaign"]
    sortable_by = ()
    search_fields = ["uid", "run"]
    exclude = ["signed"]
    readonly_fields = ["as_signed"]
    actions = ["cancel"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Command]:
        return Command.objects.without_payloads()

    @admin.display(description="status")
    def status_now(self, command: Command) -> str:
        return command.status_now

    def as_signed(self, command: Command) -> str:
        return pretty(command.signed)

    @admin.action(description="Cancel the selected commands", permissions=["owner"])
    def cancel(self, request: HttpRequest, commands: QuerySet[Command]) -> None:
        self.act_on_each(
            request, commands, lambda one: cancel_command(uid=one.uid, actor=OWNER_UI), done="cancelled"
        )


@admin.register(McpServer)
class McpServerAdmin(ReadOnlyAdmin):
    list_display = ["name", "url", "header", "added_at"]
    search_fields = ["name", "url"]
