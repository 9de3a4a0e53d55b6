"""Routes for saving campaigns, starting runs and naming other MCP servers."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from briefings.api.serializers import (
    CampaignVersionSerializer,
    McpServerSerializer,
    NewCampaign,
    NewMcpServer,
    NewRun,
    SuggestionRequest,
)
from briefings.campaigns import save_campaign
from briefings.mcp_servers import add_server, remove_server, servers_for
from briefings.models import McpServer
from briefings.start import Picks, start_run
from briefings.suggestions import suggest
from grants.audit import OWNER_API
from grants.authentication import IsThatRig, calling_rig
from grants.reading import readable_folders
from kb.api.access import READERS, access_of
from kb.api.fields import validated
from kb.api.schema import answer
from kb.models import Campaign, Run


class CampaignListView(APIView):
    @extend_schema(request=NewCampaign, responses={201: CampaignVersionSerializer})
    def post(self, request: Request) -> Response:
        """Save a campaign. One that is saved again gets its next version."""
        saved = save_campaign(**validated(NewCampaign, request.data), actor=OWNER_API)
        return Response(CampaignVersionSerializer(saved).data, status=201)


class CampaignView(APIView):
    roles = READERS

    @extend_schema(
        responses=answer(
            "Campaign",
            campaign=serializers.CharField(),
            mode=serializers.CharField(allow_null=True),
            reads=serializers.ListField(child=serializers.CharField()),
            saved=CampaignVersionSerializer(allow_null=True),
        )
    )
    def get(self, request: Request, campaign: str) -> Response:
        """A campaign that control knows, with its newest saved version."""
        access = access_of(request)
        known = Campaign.objects.require(access.require(campaign))
        saved = known.newest_version()
        return Response(
            {
                "campaign": known.name,
                "mode": known.mode,
                "reads": list(filter(access.may_read, readable_folders(known.name)[1:])),
                "saved": CampaignVersionSerializer(saved).data if saved else None,
            }
        )


class StartRunView(APIView):
    @extend_schema(
        request=NewRun,
        responses={
            201: answer(
                "Started",
                started=serializers.BooleanField(),
                **{name: serializers.CharField() for name in ("campaign", "rig", "run", "command")},
                notice=serializers.CharField(required=False),
            )
        },
    )
    def post(self, request: Request, campaign: str) -> Response:
        """Start a run, as the campaign's page does."""
        wanted = validated(NewRun, request.data)
        source = wanted.pop("queue_from")
        ids = {name: wanted.pop(name) for name in ("past", "background", "next")}
        picks = Picks(Run.objects.require(**source) if source else None, **ids)
        started = start_run(campaign=campaign, picks=picks, actor=OWNER_API, **wanted)
        command = started.command
        said = {
            "started": True,
            "campaign": campaign,
            "rig": wanted["rig"],
            "run": command.run,
            "command": command.uid,
        }
        return Response(said | ({"notice": started.notice} if started.notice else {}), status=201)


class SuggestionsView(APIView):
    @extend_schema(
        request=SuggestionRequest,
        responses=answer("Suggestions", items=serializers.ListField(child=serializers.DictField())),
    )
    def post(self, request: Request, campaign: str) -> Response:
        """The items most worth a new run's knowing, each with `why`. Pass their ids as `background`."""
        known = Campaign.objects.require(campaign)
        suggestions = suggest(campaign=known.name, **validated(SuggestionRequest, request.data))
        return Response({"items": [suggestion.as_json() for suggestion in suggestions]})


class McpServerListView(APIView):
    @extend_schema(responses=answer("McpServers", servers=McpServerSerializer(many=True)))
    def get(self, request: Request) -> Response:
        """The other MCP servers, without their secrets."""
        return Response({"servers": McpServerSerializer(McpServer.objects.all(), many=True).data})

    @extend_schema(request=NewMcpServer, responses={201: McpServerSerializer})
    def post(self, request: Request) -> Response:
        """Add an MCP server that campaigns may name."""
        server = add_server(**validated(NewMcpServer, request.data), actor=OWNER_API)
        return Response(McpServerSerializer(server).data, status=201)


class McpServerView(APIView):
    @extend_schema(responses={200: answer("Removed", removed=serializers.BooleanField())})
    def delete(self, request: Request, name: str) -> Response:
        """Remove an MCP server."""
        remove_server(name=name, actor=OWNER_API)
        return Response({"removed": True})


class RigServersView(APIView):
    permission_classes = [IsThatRig]

    @extend_schema(
        responses=answer("RigServers", servers=serializers.ListField(child=serializers.DictField()))
    )
    def get(self, request: Request, rig: str) -> Response:
        """For a rig: the MCP servers that its runs' campaigns name, with their headers."""
        return Response({"servers": servers_for(calling_rig(request))})
