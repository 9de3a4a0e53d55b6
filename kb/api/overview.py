"""The routes that tell what happened, without being asked about one idea."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.access import READERS, access_of
from kb.api.fields import CommaSeparated, after_field, limit_field, validated
from kb.api.renderers import ItemsRenderer
from kb.api.schema import described
from kb.engine.overview.answers import SettingsAnswer, Summary
from kb.engine.overview.since import SINCE_RULE
from kb.overview import settings, summary
from kb.overview.export import export_for


class FolderParameters(serializers.Serializer[Any]):
    campaigns = CommaSeparated(default=None)


class SummaryParameters(FolderParameters):
    since = serializers.CharField(default=None, max_length=100, help_text=f"All time, or {SINCE_RULE}.")
    limit = limit_field(default=summary.DEFAULT_LIMIT, most=summary.MAX_LIMIT)


class SettingsParameters(FolderParameters):
    q = serializers.CharField(default="", allow_blank=True, max_length=settings.MAX_NAME)
    limit = limit_field(default=settings.DEFAULT_LIMIT, most=settings.MAX_LIMIT)
    offset = after_field()
    tries = serializers.IntegerField(
        min_value=0,
        max_value=settings.MAX_TRIES,
        default=settings.DEFAULT_TRIES,
        help_text="Of each setting.",
    )


class SummaryView(APIView):
    roles = READERS

    @extend_schema(parameters=[SummaryParameters], responses=described(Summary))
    def get(self, request: Request) -> Response:
        """Each run's tries and best, the largest wins, dead ends, conflicts between runs, and repeats."""
        asked = validated(SummaryParameters, request.query_params)
        return Response(summary.summary_for(access_of(request), **asked))


class SettingsView(APIView):
    roles = READERS
    renderer_classes = [ItemsRenderer]

    @extend_schema(parameters=[SettingsParameters], responses=described(SettingsAnswer))
    def get(self, request: Request) -> Response:
        """The settings that tries changed, the most tried first, each with its values and their outcomes."""
        asked = validated(SettingsParameters, request.query_params)
        return Response(settings.settings_for(access_of(request), **asked))


class CsvView(APIView):
    roles = READERS
    format = "csv"

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # The address names the format, so `Accept: text/csv` is not refused. An error is still JSON.
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(parameters=[FolderParameters], responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        """One row for each try. A text that starts like a formula gets a leading apostrophe."""
        asked = validated(FolderParameters, request.query_params)
        return export_for(access_of(request), format=self.format, **asked)


class JsonLinesView(CsvView):
    format = "jsonl"

    @extend_schema(parameters=[FolderParameters], responses={(200, "application/jsonl"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        """One JSON object for each try, with every text exactly as it was written."""
        return super().get(request)
