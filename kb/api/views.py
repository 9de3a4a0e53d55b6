"""The owner's routes for reading items."""

import django_filters
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.answers import item_answer, search_answer
from kb.api.fields import validated
from kb.api.renderers import ItemsRenderer
from kb.api.schema import answer
from kb.api.serializers import (
    ItemPageParameters,
    ItemSerializer,
    ItemWithHistorySerializer,
    SearchParameters,
    TriedParameters,
)
from kb.models import Item
from kb.protocol.names import KINDS
from kb.protocol.wire import checked
from kb.search import Query
from kb.tried import tried


class SearchView(APIView):
    renderer_classes = [ItemsRenderer]

    @extend_schema(
        parameters=[SearchParameters],
        responses=answer(
            "Search",
            note=serializers.CharField(),
            items=ItemSerializer(many=True),
            more=serializers.BooleanField(),
        ),
    )
    def get(self, request: Request) -> Response:
        """Search items: every word must match (`words`), or the best matches first (`ranked`)."""
        return Response(search_answer(checked(Query, validated(SearchParameters, request.query_params))))


class TriedView(APIView):
    @extend_schema(
        parameters=[TriedParameters],
        responses=answer(
            "Tried",
            note=serializers.CharField(),
            tally=serializers.DictField(),
            items=ItemSerializer(many=True),
        ),
    )
    def get(self, request: Request) -> Response:
        """The past tries closest to an idea, and how they ended."""
        return Response(tried(**validated(TriedParameters, request.query_params)))


class _AnyOf(django_filters.BaseInFilter, django_filters.CharFilter):
    pass


class _AnyChoiceOf(django_filters.BaseInFilter, django_filters.ChoiceFilter):
    pass


class ItemFilter(django_filters.FilterSet):
    campaign = _AnyOf(field_name="campaign__name")
    run = _AnyOf(field_name="run__name")
    kind = _AnyChoiceOf(choices=[(kind, kind) for kind in KINDS])


class ItemListView(GenericAPIView[Item]):
    renderer_classes = [ItemsRenderer]
    queryset = Item.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_class = ItemFilter

    @extend_schema(
        operation_id="kb_items_list",
        filters=True,
        parameters=[ItemPageParameters],
        responses=answer(
            "Items",
            items=ItemSerializer(many=True),
            next=serializers.IntegerField(),
            more=serializers.BooleanField(),
        ),
    )
    def get(self, request: Request) -> Response:
        """Items in `seq` order. Pass `next` as `after` to read on."""
        page = validated(ItemPageParameters, request.query_params)
        after, limit = page["after"], page["limit"]
        rows = self.filter_queryset(Item.objects.all()).filter(seq__gt=after).order_by("seq")
        seqs = list(rows.values_list("seq", flat=True)[: limit + 1])
        items = Item.objects.filter(seq__in=seqs[:limit]).order_by("seq").as_json()
        return Response({"items": items, "next": max(seqs[:limit], default=after), "more": len(seqs) > limit})


class ItemView(APIView):
    @extend_schema(responses=ItemWithHistorySerializer)
    def get(self, request: Request, id: int) -> Response:
        """One item, with the events that made and changed it."""
        return Response(item_answer(id))
