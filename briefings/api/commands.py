"""Routes for commands: the owner's, and those of the rig that receives them."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from briefings.api.serializers import (
    Acknowledgement,
    CommandListParameters,
    CommandSerializer,
    CommandWithPayloadSerializer,
    NewCommand,
)
from briefings.commands import acknowledge, cancel_command, issue_command, pending_commands, require_command
from briefings.keys import signer
from briefings.models import Command
from grants.audit import OWNER_API
from grants.authentication import IsThatRig, calling_rig
from grants.models import Role
from kb.api.fields import validated
from kb.api.schema import answer


class CommandListView(APIView):
    @extend_schema(
        operation_id="commands_list",
        parameters=[CommandListParameters],
        responses=answer("Commands", commands=CommandSerializer(many=True)),
    )
    def get(self, request: Request) -> Response:
        """Commands, newest first."""
        limit = validated(CommandListParameters, request.query_params)["limit"]
        commands = (
            Command.objects.without_payloads().select_related("rig", "campaign").order_by("-pk")[:limit]
        )
        return Response({"commands": CommandSerializer(commands, many=True).data})

    @extend_schema(
        request=NewCommand,
        responses={201: answer("IssuedCommand", id=serializers.CharField(), status=serializers.CharField())},
    )
    def post(self, request: Request) -> Response:
        """Sign a command for a rig. A briefing or a queue is taken as given."""
        command = issue_command(**validated(NewCommand, request.data), actor=OWNER_API)
        return Response({"id": command.uid, "status": command.status}, status=201)


class CommandView(APIView):
    @extend_schema(responses=CommandWithPayloadSerializer)
    def get(self, request: Request, id: str) -> Response:
        """One command, with its status and outcome."""
        return Response(CommandWithPayloadSerializer(require_command(id)).data)


class CancelView(APIView):
    @extend_schema(request=None, responses=answer("Cancelled", cancelled=serializers.BooleanField()))
    def post(self, request: Request, id: str) -> Response:
        """Cancel a pending command. Its status becomes `expired`."""
        cancel_command(uid=id, actor=OWNER_API)
        return Response({"cancelled": True})


class PendingView(APIView):
    permission_classes = [IsThatRig]

    @extend_schema(responses=answer("Pending", commands=serializers.ListField(child=serializers.DictField())))
    def get(self, request: Request, rig: str) -> Response:
        """For a rig: its pending commands as `{envelope, signature}`, oldest first."""
        return Response({"commands": pending_commands(calling_rig(request))})


class AcknowledgeView(APIView):
    permission_classes = [IsThatRig]

    @extend_schema(request=Acknowledgement, responses=answer("Acknowledged", ok=serializers.BooleanField()))
    def post(self, request: Request, rig: str, id: str) -> Response:
        """For a rig: say how a command ended."""
        acknowledge(rig=calling_rig(request), uid=id, **validated(Acknowledgement, request.data))
        return Response({"ok": True})


class ControlKeyView(APIView):
    roles = tuple(Role)

    @extend_schema(responses=answer("ControlKey", public_key=serializers.CharField()))
    def get(self, request: Request) -> Response:
        """The public key that verifies control's commands. Any token may ask."""
        return Response({"public_key": signer().public_pem})
