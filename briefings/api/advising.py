"""The routes that advise a campaign's agent."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from briefings.advising import DEFAULT_NEXT, MAX_NEXT, best_for, brief_for, next_for
from kb.api.access import READERS, access_of
from kb.api.fields import limit_field, name_field, validated
from kb.api.schema import answer, described
from kb.engine.overview.answers import BestAnswer, NextAnswer
from kb.engine.overview.brief import DEFAULT_BUDGET, MAX_BUDGET, MIN_BUDGET


class OwnRunParameters(serializers.Serializer[Any]):
    run = name_field(default=None, help_text="The asker's own run.")


class BriefParameters(OwnRunParameters):
    budget = serializers.IntegerField(
        min_value=MIN_BUDGET, max_value=MAX_BUDGET, default=DEFAULT_BUDGET, help_text="In characters."
    )


class NextParameters(OwnRunParameters):
    limit = limit_field(default=DEFAULT_NEXT, most=MAX_NEXT)
    has = serializers.ListField(
        child=serializers.IntegerField(),
        required=False,
        max_length=500,
        help_text="Tries whose changes the asker has found in its own files. Repeat it for each.",
    )


class BestParameters(serializers.Serializer[Any]):
    run = name_field(default=None, help_text="The run whose best is wanted. None is the campaign's best.")
    diff = serializers.BooleanField(default=False, help_text="Also give one diff from the baseline.")


class BriefView(APIView):
    roles = READERS

    @extend_schema(parameters=[BriefParameters], responses=answer("Brief", text=serializers.CharField()))
    def get(self, request: Request, campaign: str) -> Response:
        """The goal, the best and the noise, what to try and to skip, lessons and what is running, as text."""
        asked = validated(BriefParameters, request.query_params)
        return Response({"text": brief_for(access_of(request), campaign=campaign, **asked)})


class NextView(APIView):
    roles = READERS

    @extend_schema(parameters=[NextParameters], responses=described(NextAnswer))
    def get(self, request: Request, campaign: str) -> Response:
        """What is most worth a run's next experiment, each with its evidence."""
        asked = validated(NextParameters, request.query_params)
        return Response(next_for(access_of(request), campaign=campaign, **asked))


class BestView(APIView):
    roles = READERS

    @extend_schema(parameters=[BestParameters], responses=described(BestAnswer))
    def get(self, request: Request, campaign: str) -> Response:
        """The kept tries that lead from the baseline to the campaign's best, or to one run's."""
        asked = validated(BestParameters, request.query_params)
        return Response(best_for(access_of(request), campaign=campaign, **asked))
