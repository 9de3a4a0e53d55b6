"""A rig's reports and feed, and the owner's view of what it reported."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.authentication import IsThatRig, calling_rig
from kb.api.fields import MAX_ID, validated
from kb.api.parsers import ExactJSONParser
from kb.api.renderers import ItemsRenderer
from kb.api.schema import answer, described
from kb.api.serializers import PageParameters
from kb.journal import run_view
from kb.models import Event, Rig, Run
from kb.protocol.answers import FeedPage
from kb.protocol.errors import Refusal
from kb.protocol.reports import Report
from sync.catchup import catch_up
from sync.feed import feed_page
from sync.ingest import ingest


class IngestView(APIView):
    permission_classes = [IsThatRig]
    parser_classes = [ExactJSONParser]

    @extend_schema(request=Report, responses=answer("Ingested", added=serializers.IntegerField()))
    def post(self, request: Request, rig: str) -> Response:
        """For a rig: report events, signed. The answer comes once they are durable."""
        return Response({"added": ingest(rig=calling_rig(request), sent=dict(request.data))})


class FeedView(APIView):
    renderer_classes = [ItemsRenderer]
    permission_classes = [IsThatRig]

    @extend_schema(
        parameters=[
            OpenApiParameter("run", required=True),
            OpenApiParameter("after", OpenApiTypes.INT, description="The last `next`; 0 at first."),
        ],
        responses=described(FeedPage),
    )
    def get(self, request: Request, rig: str) -> Response:
        """For a rig: the past research that one of its runs may read, oldest change first."""
        run, after = request.query_params.get("run"), request.query_params.get("after") or "0"
        if not run:
            raise Refusal("run is required")
        if not (after.isascii() and after.isdigit() and len(after) < 20 and int(after) <= MAX_ID):
            raise Refusal("after is a whole number from 0")
        client = request.headers.get("User-Agent", "")
        return Response(feed_page(rig=calling_rig(request), run=run, after=int(after), client=client))


class EventListView(APIView):
    @extend_schema(
        parameters=[PageParameters],
        responses=answer("Events", events=serializers.ListField(child=serializers.DictField())),
    )
    def get(self, request: Request, rig: str) -> Response:
        """The events of a rig's current ledger, oldest first."""
        page = validated(PageParameters, request.query_params)
        events = Event.objects.filter(
            ledger=Rig.objects.require(rig).current_ledger(), number__gt=page["after"]
        )
        return Response(
            {"events": list(events.order_by("number").values_list("data", flat=True)[: page["limit"]])}
        )


class RigView(APIView):
    @extend_schema(
        responses=answer(
            "RigView",
            id=serializers.CharField(),
            ledger_id=serializers.CharField(allow_null=True),
            runs=serializers.ListField(child=serializers.DictField()),
        )
    )
    def get(self, request: Request, rig: str) -> Response:
        """The runs of a rig's current ledger, each with its whole journal."""
        catch_up()
        known = Rig.objects.require(rig)
        ledger = known.current_ledger()
        runs = Run.objects.with_origin().filter(ledger__rig=known, ledger__closed_at=None).order_by("pk")
        return Response(
            {"id": rig, "ledger_id": ledger.name if ledger else None, "runs": run_view(list(runs))}
        )
