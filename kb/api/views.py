"""The routes for reading items."""

import django_filters
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.answers import item_answer, search_answer
from kb.api.access import READERS, access_of
from kb.api.fields import validated
from kb.api.renderers import ItemsRenderer
from kb.api.schema import described
from kb.api.serializers import (
    ItemPageParameters,
    SearchParameters,
)
from kb.models import Item
from kb.protocol.answers import ItemAnswer, ItemPage, SearchAnswer
from kb.protocol.names import KINDS
from kb.protocol.wire import checked
from kb.search import Query


class SearchView(APIView):
    roles = READERS
    renderer_classes = [ItemsRenderer]

    @extend_schema(parameters=[SearchParameters], responses=described(SearchAnswer))
    def get(self, request: Request) -> Response:
        """Search items: every word must match (`words`), or the best matches first (`ranked`)."""
        asked = validated(SearchParameters, request.query_params)
        asked["campaigns"] = access_of(request).within(asked.get("campaigns"))
        return Response(search_answer(checked(Query, asked)))


class _AnyOf(django_filters.BaseInFilter, django_filters.CharFilter):
    pass


class _AnyChoiceOf(django_filters.BaseInFilter, django_filters.ChoiceFilter):
    pass


class ItemFilter(django_filters.FilterSet):
    campaign = _AnyOf(field_name="campaign__name")
    campaigns = _AnyOf(field_name="campaign__name", help_text="The same as `campaign`.")
    run = _AnyOf(field_name="run__name")
    kind = _AnyChoiceOf(choices=[(kind, kind) for kind in KINDS])
    kinds = _AnyChoiceOf(field_name="kind", choices=[(kind, kind) for kind in KINDS])


class ItemListView(GenericAPIView[Item]):
    roles = READERS
    renderer_classes = [ItemsRenderer]
    queryset = Item.objects.all()
    filter_backends = [DjangoFilterBackend]
    filterset_class = ItemFilter

    @extend_schema(
        operation_id="kb_items_list",
        filters=True,
        parameters=[ItemPageParameters],
        responses=described(ItemPage),
    )
    def get(self, request: Request) -> Response:
        """Items in `seq` order. Pass `next` as `after` to read on."""
        page = validated(ItemPageParameters, request.query_params)
        after, limit = page["after"], page["limit"]
        readable = Item.objects.in_folders(access_of(request).folders)
        rows = self.filter_queryset(readable).filter(seq__gt=after).order_by("seq")
        seqs = list(rows.values_list("seq", flat=True)[: limit + 1])
        items = Item.objects.filter(seq__in=seqs[:limit]).order_by("seq").as_json()
        return Response(ItemPage(items=items, next=max(seqs[:limit], default=after), more=len(seqs) > limit))


class ItemView(APIView):
    roles = READERS

    @extend_schema(responses=described(ItemAnswer))
    def get(self, request: Request, id: int) -> Response:
        """One item, with the events that made and changed it."""
        access = access_of(request)
        return Response(item_answer(id, folders=access.folders, erasures=access.role == "owner"))
