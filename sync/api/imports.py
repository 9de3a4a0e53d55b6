"""Uploading an experiment log."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.audit import OWNER_API
from kb.api.fields import name_field, validated
from kb.api.schema import answer
from sync.imports.action import import_log
from sync.imports.log import MAX_ROWS, check_size


def _optional_text(help_text: str, *, most: int = 200) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=most, help_text=help_text)


class ImportSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    campaign = name_field()
    run = name_field(required=False, allow_blank=True, help_text="By default, from the file's name.")
    metric = _optional_text("The column to compare rows by, or `none`.")
    direction = _optional_text("Which is better: `lower` or `higher`.")
    origin = _optional_text("Where the file lies, to tell apart logs of one name.", most=16_000)
    limit = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_ROWS, help_text="The most rows to add in this request."
    )


class BestRowSerializer(serializers.Serializer[Any]):
    row = serializers.IntegerField()
    value = serializers.FloatField()


class ImportView(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=ImportSerializer,
        responses=answer(
            "Imported",
            campaign=serializers.CharField(),
            run=serializers.CharField(),
            rows=serializers.IntegerField(),
            added=serializers.IntegerField(),
            statuses=serializers.DictField(child=serializers.IntegerField()),
            metric=serializers.CharField(allow_null=True),
            direction=serializers.CharField(allow_null=True),
            best=BestRowSerializer(allow_null=True),
            warnings=serializers.ListField(child=serializers.CharField()),
            remaining=serializers.IntegerField(help_text="New rows that `limit` left for another request."),
        ),
    )
    def post(self, request: Request) -> Response:
        """Import an experiment log into a campaign. Importing it again adds only its new rows."""
        fields = validated(ImportSerializer, request.data)
        upload = fields.pop("file")
        check_size(upload.size)
        return Response(
            import_log(name=upload.name, content=upload.read(), actor=OWNER_API, **fields).as_json()
        )
