"""The route that briefs a loop's agent."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from briefings.brief import brief_for
from kb.api.access import READERS, access_of
from kb.api.fields import name_field, validated
from kb.api.schema import answer
from kb.engine.overview.brief import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET


class BriefParameters(serializers.Serializer[Any]):
    budget = serializers.IntegerField(
        min_value=MIN_BUDGET, max_value=MAX_BUDGET, default=DEFAULT_BUDGET, help_text="In characters."
    )
    run = name_field(default=None, help_text="The asker's own run, whose last attempts are then shown.")


class BriefView(APIView):
    roles = READERS

    @extend_schema(parameters=[BriefParameters], responses=answer("Brief", text=serializers.CharField()))
    def get(self, request: Request, campaign: str) -> Response:
        """The best so far, what won, the dead ends, what is running and the open ideas, as text."""
        asked = validated(BriefParameters, request.query_params)
        return Response({"text": brief_for(access_of(request), campaign=campaign, **asked)})
