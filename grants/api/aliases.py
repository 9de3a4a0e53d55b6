"""The route by which the owner joins the names of a setting."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.aliases import MAX_NAMES, set_aliases
from kb.api.access import access_of
from kb.api.fields import validated
from kb.api.schema import answer
from kb.models import Campaign

_ALIASES = answer(
    "Aliases",
    campaign=serializers.CharField(),
    aliases=serializers.ListField(child=serializers.ListField(child=serializers.CharField())),
)


class NamesSerializer(serializers.Serializer[Any]):
    names = serializers.ListField(child=serializers.CharField(), max_length=MAX_NAMES)


class AliasesView(APIView):
    @extend_schema(responses=_ALIASES)
    def get(self, request: Request, campaign: str) -> Response:
        """The lists of names that each mean one setting."""
        return Response({"campaign": campaign, "aliases": Campaign.objects.require(campaign).aliases})

    @extend_schema(request=NamesSerializer, responses=_ALIASES)
    def put(self, request: Request, campaign: str) -> Response:
        """Say that these names are one setting. One name alone is parted from its aliases."""
        names = validated(NamesSerializer, request.data)["names"]
        aliases = set_aliases(campaign=campaign, names=names, actor=access_of(request).actor)
        return Response({"campaign": campaign, "aliases": aliases})
