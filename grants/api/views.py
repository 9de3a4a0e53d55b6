"""The owner's routes for tokens, rigs, grants and the audit log."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.api.serializers import (
    AuditParameters,
    FingerprintParameters,
    FolderListParameters,
    NewRig,
    NewToken,
    RigSerializer,
    RigTokenSerializer,
    TokenSerializer,
)
from grants.audit import OWNER_API
from grants.granting import grant, revoke
from grants.models import AuditEntry, Token
from grants.reading import folders
from grants.rigs import accept_key, enrol_rig, replace_rig_token
from grants.tokens import issue_token, revoke_token
from kb.api.access import READERS, access_of
from kb.api.fields import validated
from kb.api.schema import answer, described
from kb.models import Rig
from kb.protocol.answers import Folders, Said


class TokenListView(APIView):
    @extend_schema(responses=answer("Tokens", tokens=TokenSerializer(many=True)))
    def get(self, request: Request) -> Response:
        """The tokens that work, without their secrets."""
        tokens = Token.objects.filter(revoked_at=None).select_related("campaign", "rig").order_by("pk")
        return Response({"tokens": TokenSerializer(tokens, many=True).data})

    @extend_schema(
        request=NewToken,
        responses={
            201: answer(
                "IssuedToken",
                id=serializers.IntegerField(),
                role=serializers.CharField(),
                name=serializers.CharField(),
                token=serializers.CharField(help_text="Shown once."),
            )
        },
    )
    def post(self, request: Request) -> Response:
        """Make a token."""
        token, secret = issue_token(**validated(NewToken, request.data), actor=OWNER_API)
        return Response({"id": token.pk, "role": token.role, "name": token.name, "token": secret}, status=201)


class TokenView(APIView):
    @extend_schema(responses={200: answer("Revoked", revoked=serializers.BooleanField())})
    def delete(self, request: Request, id: int) -> Response:
        """Revoke a token."""
        revoke_token(pk=id, actor=OWNER_API)
        return Response({"revoked": True})


class RigListView(APIView):
    @extend_schema(responses=answer("Rigs", rigs=RigSerializer(many=True)))
    def get(self, request: Request) -> Response:
        """The enrolled rigs."""
        return Response({"rigs": RigSerializer(Rig.objects.enrolled(), many=True).data})

    @extend_schema(request=NewRig, responses={201: RigTokenSerializer})
    def post(self, request: Request) -> Response:
        """Enrol a rig."""
        name = validated(NewRig, request.data)["rig"]
        return Response({"rig": name, "token": enrol_rig(name=name, actor=OWNER_API)}, status=201)


class RigTokenView(APIView):
    @extend_schema(request=None, responses={201: RigTokenSerializer})
    def post(self, request: Request, rig: str) -> Response:
        """Give a rig a new token. Its earlier ones stop working."""
        return Response({"rig": rig, "token": replace_rig_token(name=rig, actor=OWNER_API)}, status=201)


class AcceptKeyView(APIView):
    @extend_schema(
        request=None,
        parameters=[FingerprintParameters],
        responses=answer("Accepted", accepted=serializers.BooleanField()),
    )
    def post(self, request: Request, rig: str) -> Response:
        """Accept the changed key that a rig offered."""
        accept_key(name=rig, **validated(FingerprintParameters, request.query_params), actor=OWNER_API)
        return Response({"accepted": True})


class FolderListView(APIView):
    roles = READERS

    @extend_schema(parameters=[FolderListParameters], responses=described(Folders))
    def get(self, request: Request) -> Response:
        """Every campaign folder, with its counts and grants."""
        asked = validated(FolderListParameters, request.query_params)
        return Response(Folders(folders=folders(access_of(request).folders, **asked)))


class GrantView(APIView):
    @extend_schema(request=None, responses=described(Said))
    def put(self, request: Request, campaign: str, other: str) -> Response:
        """Let a campaign's agents read another campaign's folder."""
        return Response({"said": grant(campaign=campaign, reads=other, actor=OWNER_API)})

    @extend_schema(responses={200: described(Said)})
    def delete(self, request: Request, campaign: str, other: str) -> Response:
        """Remove a grant."""
        return Response({"said": revoke(campaign=campaign, reads=other, actor=OWNER_API)})


class AuditView(APIView):
    @extend_schema(
        parameters=[AuditParameters],
        responses=answer("Audit", entries=serializers.ListField(child=serializers.DictField())),
    )
    def get(self, request: Request) -> Response:
        """The audit log, newest first."""
        wanted = validated(AuditParameters, request.query_params)
        limit = wanted.pop("limit")
        return Response(
            {
                "entries": [
                    entry.as_json() for entry in AuditEntry.objects.filter(**wanted).order_by("-pk")[:limit]
                ]
            }
        )
