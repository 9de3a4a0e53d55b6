"""Ideas and tags, and the owner's figures for weighing evidence."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.audit import OWNER_API
from kb.api.access import READERS, WRITERS, access_of
from kb.api.fields import MAX_ID, after_field, limit_field, validated
from kb.api.schema import described
from kb.models import Campaign
from kb.protocol.answers import Said
from kb.protocol.tags import MAX_BATCH, Guide, OwnersEvidence, Tagged, Taggers, Tagging
from kb.protocol.wire import checked
from sync.tagging import editing, reading, tags


class IdeasParameters(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=2000, allow_blank=True, default="")
    limit = limit_field(default=1000, most=10_000)


class UntaggedParameters(serializers.Serializer[Any]):
    limit = limit_field(default=100, most=MAX_BATCH)
    after = after_field()


class TaggerParameters(serializers.Serializer[Any]):
    by = serializers.CharField(max_length=300)


class IdeaChanges(serializers.Serializer[Any]):
    name = serializers.CharField(required=False)
    also = serializers.ListField(child=serializers.CharField(), required=False)
    opposite = serializers.CharField(required=False, allow_blank=True, allow_null=True)


class Merge(serializers.Serializer[Any]):
    into = serializers.CharField(max_length=200)


class Split(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=200, help_text="Of the idea that these tries get instead.")
    tries = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID), max_length=MAX_BATCH
    )


class IdeasView(APIView):
    roles = READERS

    @extend_schema(parameters=[IdeasParameters], responses=described(reading.IdeaList))
    def get(self, request: Request, campaign: str) -> Response:
        """The campaign's ideas with their tallies: the closest to `q` first, or else the most tried."""
        given = validated(IdeasParameters, request.query_params)
        return Response(reading.ideas_for(access_of(request), campaign=campaign, **given))


class UntaggedView(APIView):
    roles = WRITERS

    @extend_schema(parameters=[UntaggedParameters], responses=described(reading.Untagged))
    def get(self, request: Request, campaign: str) -> Response:
        """All that a model needs to tag the next batch. `after` is the id of a try."""
        given = validated(UntaggedParameters, request.query_params)
        return Response(reading.untagged_for(access_of(request), campaign=campaign, **given))


class TagsView(APIView):
    roles = WRITERS

    @extend_schema(request=Tagging, responses=described(Tagged))
    def post(self, request: Request, campaign: str) -> Response:
        """Save ideas and tags. A later tag of a try replaces the earlier."""
        batch = checked(Tagging, request.data)
        return Response(tags.tag_as(access_of(request), campaign=campaign, batch=batch))


class TaggersView(APIView):
    @extend_schema(responses=described(Taggers))
    def get(self, request: Request, campaign: str) -> Response:
        """Who has tagged, and how much."""
        return Response({"taggers": tags.taggers_of(Campaign.objects.require(campaign))})

    @extend_schema(parameters=[TaggerParameters], responses=described(Said))
    def delete(self, request: Request, campaign: str) -> Response:
        """Undo all of one tagger's work in the campaign."""
        given = validated(TaggerParameters, request.query_params)
        return Response({"said": tags.undo_tagger(campaign=campaign, **given, actor=OWNER_API)})


class IdeaView(APIView):
    @extend_schema(request=IdeaChanges, responses=described(Said))
    def patch(self, request: Request, **named: Any) -> Response:
        """Rename an idea, or change its wordings or its opposite."""
        given = validated(IdeaChanges, request.data)
        return Response({"said": editing.change_idea(**named, **given, actor=OWNER_API)})


class MergeView(APIView):
    @extend_schema(request=Merge, responses=described(Said))
    def post(self, request: Request, **named: Any) -> Response:
        """Make this idea part of another."""
        given = validated(Merge, request.data)
        return Response({"said": editing.merge_ideas(**named, **given, actor=OWNER_API)})


class SplitView(APIView):
    @extend_schema(request=Split, responses=described(Said))
    def post(self, request: Request, **named: Any) -> Response:
        """Give some of this idea's tries another idea in its place."""
        given = validated(Split, request.data)
        return Response({"said": editing.split_idea(**named, **given, actor=OWNER_API)})


class EvidenceView(APIView):
    @extend_schema(responses=OwnersEvidence)
    def get(self, request: Request, campaign: str) -> Response:
        """The owner's noise figure and evaluation paths. Null is the default."""
        return _evidence(Campaign.objects.require(campaign).guide)

    @extend_schema(request=OwnersEvidence, responses=OwnersEvidence)
    def patch(self, request: Request, campaign: str) -> Response:
        """Set either or both."""
        given = checked(OwnersEvidence, request.data).model_dump(exclude_unset=True)
        return _evidence(editing.set_evidence(campaign=campaign, actor=OWNER_API, **given))


def _evidence(guide: Guide) -> Response:
    return Response({name: guide.get(name) for name in OwnersEvidence.model_fields})


urlpatterns = [
    path("campaigns/<str:campaign>/ideas", IdeasView.as_view()),
    path("campaigns/<str:campaign>/ideas/<str:idea>", IdeaView.as_view()),
    path("campaigns/<str:campaign>/ideas/<str:idea>/merge", MergeView.as_view()),
    path("campaigns/<str:campaign>/ideas/<str:idea>/split", SplitView.as_view()),
    path("campaigns/<str:campaign>/untagged", UntaggedView.as_view()),
    path("campaigns/<str:campaign>/tags", TagsView.as_view()),
    path("campaigns/<str:campaign>/taggers", TaggersView.as_view()),
    path("campaigns/<str:campaign>/evidence", EvidenceView.as_view()),
]
