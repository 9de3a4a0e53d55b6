from typing import Any

from rest_framework import serializers

from briefings.campaigns import MAX_GOAL
from briefings.commands import DEFAULT_TTL_MINUTES, MAX_TTL_MINUTES
from briefings.models import Command, McpServer, Status
from kb.api.fields import TimeField, limit_field, name_field, rig_field
from kb.models import CampaignVersion
from kb.protocol.commands import COMMAND_KINDS
from kb.protocol.names import AGENT_KINDS, MODES


class NewCommand(serializers.Serializer[Any]):
    rig = rig_field()
    kind = serializers.ChoiceField(COMMAND_KINDS)
    payload = serializers.DictField()
    ttl_minutes = serializers.IntegerField(
        min_value=1, max_value=MAX_TTL_MINUTES, default=DEFAULT_TTL_MINUTES
    )


class CommandSerializer(serializers.ModelSerializer[Command]):
    id = serializers.CharField(source="uid")
    rig = serializers.CharField(source="rig.name")
    campaign = serializers.CharField(source="campaign.name", allow_null=True)
    status = serializers.ChoiceField(Status.values, source="status_now")
    issued_at = TimeField()
    expires_at = TimeField()

    class Meta:
        model = Command
        fields = [
            "id",
            "rig",
            "kind",
            "run",
            "campaign",
            "status",
            "outcome",
            "issued_by",
            "issued_at",
            "expires_at",
        ]


class CommandWithPayloadSerializer(CommandSerializer):
    payload = serializers.DictField()

    class Meta(CommandSerializer.Meta):
        fields = [*CommandSerializer.Meta.fields, "payload"]


class CommandListParameters(serializers.Serializer[Any]):
    limit = limit_field(default=200, most=5000)


class Acknowledgement(serializers.Serializer[Any]):
    status = serializers.ChoiceField([Status.DELIVERED.value, Status.REJECTED.value, Status.FAILED.value])
    outcome = serializers.JSONField(default=None, allow_null=True)


class ServerUse(serializers.Serializer[Any]):
    """An MCP server and the kinds of agent that get it. Its name alone gives it to all of them."""

    name = name_field()
    agents = serializers.ListField(
        child=serializers.ChoiceField(AGENT_KINDS), default=list(AGENT_KINDS), min_length=1
    )

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"name": data} if isinstance(data, str) else data)


class NewCampaign(serializers.Serializer[Any]):
    campaign = name_field(source="name")
    mode = serializers.ChoiceField(MODES)
    goal = serializers.CharField(max_length=MAX_GOAL, allow_blank=True, default="")
    mcp_servers = serializers.ListField(child=ServerUse(), max_length=50, default=list)


class CampaignVersionSerializer(serializers.ModelSerializer[CampaignVersion]):
    campaign = serializers.CharField(source="campaign.name")

    class Meta:
        model = CampaignVersion
        fields = ["campaign", "version", "mode", "goal", "mcp_servers"]


class RunName(serializers.Serializer[Any]):
    rig = rig_field()
    run = name_field()


class NewRun(serializers.Serializer[Any]):
    rig = rig_field()
    run = name_field(default="", help_text="By default the campaign's name and the next free number.")
    agents = serializers.BooleanField(default=True)
    direction = serializers.CharField(max_length=MAX_GOAL, allow_blank=True, default="")
    queue_from = RunName(default=None, allow_null=True, help_text="Copies that run's untried experiments.")
    past = serializers.ListField(
        child=serializers.IntegerField(), default=list, help_text="Item ids: experiments join the queue."
    )
    background = serializers.ListField(
        child=serializers.IntegerField(),
        default=list,
        help_text="Item ids for the briefing only, of any kind.",
    )
    next = serializers.ListField(
        child=serializers.IntegerField(),
        default=list,
        help_text="Suggestions of `next` to queue, each by the first id in its `tries`.",
    )


class SuggestionRequest(serializers.Serializer[Any]):
    goal = serializers.CharField(max_length=MAX_GOAL, allow_blank=True, default="")
    budget = serializers.IntegerField(
        min_value=1, max_value=800_000, required=False, help_text="In characters."
    )


class NewMcpServer(serializers.Serializer[Any]):
    name = name_field()
    url = serializers.CharField(max_length=2000)
    header = serializers.CharField(allow_blank=True, default="", help_text="Authorization, by default.")
    secret = serializers.CharField(
        allow_blank=True, default="", help_text="The header's value. Never shown again."
    )


class McpServerSerializer(serializers.ModelSerializer[McpServer]):
    class Meta:
        model = McpServer
        fields = ["name", "url", "header"]
