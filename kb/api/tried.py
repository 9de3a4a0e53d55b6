"""The route that answers "was this tried?"."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.access import READERS, access_of
from kb.api.fields import CommaSeparated, limit_field, name_field, validated
from kb.api.schema import described
from kb.engine.tried import MAX_ALSO, MAX_LIMIT, Answer, check_text
from kb.engine.tried.sentences import hook_lines
from kb.protocol.events import MAX_CHANGES, MAX_DIFF, SettingChange
from kb.protocol.wire import checked
from kb.tried import tried_by


class AskerParameters(serializers.Serializer[Any]):
    q = serializers.CharField(default="", allow_blank=True, help_text="An idea, in words.")
    also = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        max_length=MAX_ALSO,
        help_text="Other wordings, with the names that the code and the log would use. "
        "Repeat it in a query string.",
    )
    idea = serializers.CharField(default=None, help_text="The key of a known idea, in place of `q`.")
    campaigns: Any = CommaSeparated(default=None)
    limit = limit_field(default=10, most=MAX_LIMIT)
    campaign = name_field(default=None, help_text="The asker's own campaign. A loop's token implies it.")
    run = name_field(
        default=None, help_text="The asker's own run, against whose code the evidence is weighed."
    )


class ChangeSerializer(serializers.Serializer[Any]):
    setting = serializers.CharField()
    before = serializers.JSONField(default=None, allow_null=True)
    after = serializers.JSONField(default=None, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return checked(SettingChange, attrs, prefix="changes.").model_dump()


class FolderList(serializers.ListField):
    """A list, or as in a query string."""

    child = serializers.CharField()

    def to_internal_value(self, data: Any) -> list[Any]:
        return super().to_internal_value(
            CommaSeparated().to_internal_value(data) if isinstance(data, str) else data
        )


class QuestionSerializer(AskerParameters):
    """A field that is null counts as left out."""

    diff = serializers.CharField(default=None, allow_blank=True, trim_whitespace=False, max_length=MAX_DIFF)
    changes = serializers.ListField(child=ChangeSerializer(), default=None, max_length=MAX_CHANGES)
    campaigns = FolderList(default=None)


class TriedView(APIView):
    roles = READERS

    @extend_schema(parameters=[AskerParameters], responses=described(Answer))
    def get(self, request: Request) -> Response:
        """The past tries closest to an idea, how they ended, and what to make of that."""
        return _answered(request, validated(AskerParameters, request.query_params))

    @extend_schema(request=QuestionSerializer, responses=described(Answer))
    def post(self, request: Request) -> Response:
        """The same for an idea, a diff, a list of changes, or several of these. It changes nothing."""
        given = {name: value for name, value in dict(request.data).items() if value is not None}
        return _answered(request, validated(QuestionSerializer, given))


def _answered(request: Request, asked: dict[str, Any]) -> Response:
    answer = tried_by(access_of(request), **asked)
    return Response(answer | {"check": check_text(answer), "hook": hook_lines(answer)})
