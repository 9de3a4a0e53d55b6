"""The owner's corrections, and the route by which a rig hears of them."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.audit import OWNER_API
from grants.authentication import IsThatRig, calling_rig
from kb.api.fields import after_field, name_field, rig_field, validated
from kb.api.renderers import ItemsRenderer
from kb.api.schema import described
from kb.models import Item, Run
from kb.protocol.answers import CorrectionsPage, Said
from sync import corrections
from sync.corrections.notices import corrections_page
from sync.corrections.recording import MAX_WHY
from sync.corrections.redacting import out_of_reach


class Corrected(Said):
    items: list[int]


class Retracted(Corrected):
    doubted: list[int]
    briefed: list[str]


class Erased(Corrected):
    still_in: list[int]
    out_of_reach: str


class Why(serializers.Serializer[Any]):
    why = serializers.CharField(max_length=MAX_WHY)


class WhyIfAny(serializers.Serializer[Any]):
    why = serializers.CharField(max_length=MAX_WHY, allow_blank=True, default="")


class TextToErase(Why):
    text = serializers.CharField(required=False, help_text="Left out, all of the item's free text is erased.")


class RunCorrection(Why):
    rig = rig_field(required=False, help_text="Needed when several rigs have a run of this name.")


class Destination(WhyIfAny):
    to = name_field()


class Rename(WhyIfAny):
    to = name_field(help_text="The run's new name.")


class CorrectionsParameters(serializers.Serializer[Any]):
    after = after_field()


class RetractView(APIView):
    @extend_schema(request=Why, responses=described(Retracted))
    def post(self, request: Request, id: int) -> Response:
        """Take an item out of use. Either half of a try takes the other with it."""
        given, item = validated(Why, request.data), Item.objects.require(id)
        ids = corrections.retract(ids=[id], **given, actor=OWNER_API)
        impact = corrections.impact_of(item.run, item)
        briefed = [command.run for command in impact.briefed]
        answer = Retracted(
            said=corrections.said_retracted(item, impact), items=ids, doubted=impact.doubted, briefed=briefed
        )
        return Response(answer)


class ReinstateView(APIView):
    @extend_schema(request=Why, responses=described(Corrected))
    def post(self, request: Request, id: int) -> Response:
        """Put a retracted item back in use."""
        ids = corrections.reinstate(ids=[id], **validated(Why, request.data), actor=OWNER_API)
        return Response(Corrected(said=corrections.said_reinstated(Item.objects.require(id)), items=ids))


class RedactView(APIView):
    @extend_schema(request=TextToErase, responses=described(Erased))
    def post(self, request: Request, id: int) -> Response:
        """Erase a text from an item and its copies, or all of its free text. It cannot be undone."""
        done = corrections.redact(pk=id, **validated(TextToErase, request.data), actor=OWNER_API)
        return Response(
            Erased(said=done.said, items=done.ids, still_in=done.still_in, out_of_reach=out_of_reach())
        )


def _run_and_why(request: Request, campaign: str, run: str) -> tuple[Run, str]:
    given = validated(RunCorrection, request.data)
    return corrections.require_run(campaign=campaign, run=run, rig=given.get("rig")), given["why"]


class RetractRunView(APIView):
    @extend_schema(request=RunCorrection, responses=described(Said))
    def post(self, request: Request, campaign: str, run: str) -> Response:
        """Take a whole run out of use."""
        found, why = _run_and_why(request, campaign, run)
        return Response(Said(said=corrections.retract_run(found, why=why, actor=OWNER_API)))


class ReinstateRunView(APIView):
    @extend_schema(request=RunCorrection, responses=described(Said))
    def post(self, request: Request, campaign: str, run: str) -> Response:
        """Put a retracted run back in use."""
        found, why = _run_and_why(request, campaign, run)
        return Response(Said(said=corrections.reinstate_run(found, why=why, actor=OWNER_API)))


class MoveRunView(APIView):
    @extend_schema(request=Destination, responses=described(Said))
    def post(self, request: Request, campaign: str, run: str) -> Response:
        """Move an imported run to another folder."""
        given = validated(Destination, request.data)
        found = corrections.require_run(campaign=campaign, run=run, imported_first=True)
        return Response(Said(said=corrections.move_run(found, **given, actor=OWNER_API)))


class RenameRunView(APIView):
    @extend_schema(request=Rename, responses=described(Said))
    def post(self, request: Request, campaign: str, run: str) -> Response:
        """Give an imported run another name."""
        given = validated(Rename, request.data)
        found = corrections.require_run(campaign=campaign, run=run, imported_first=True)
        return Response(Said(said=corrections.rename_run(found, **given, actor=OWNER_API)))


class RemoveRigView(APIView):
    @extend_schema(responses={200: described(Said)})
    def delete(self, request: Request, rig: str) -> Response:
        """Remove a rig. What it reported stays."""
        return Response(Said(said=corrections.remove_rig(name=rig, actor=OWNER_API)))


class ArchivedView(APIView):
    @extend_schema(request=WhyIfAny, responses=described(Said))
    def put(self, request: Request, campaign: str) -> Response:
        """Hide a campaign from lists and pickers. Its folder stays readable."""
        return self._set(request, campaign, archived=True)

    @extend_schema(responses={200: described(Said)})
    def delete(self, request: Request, campaign: str) -> Response:
        """Show an archived campaign again."""
        return self._set(request, campaign, archived=False)

    def _set(self, request: Request, campaign: str, *, archived: bool) -> Response:
        given = validated(WhyIfAny, request.data)
        return Response(
            Said(said=corrections.archive(campaign=campaign, archived=archived, **given, actor=OWNER_API))
        )


class RigCorrectionsView(APIView):
    permission_classes = [IsThatRig]
    renderer_classes = [ItemsRenderer]

    @extend_schema(parameters=[CorrectionsParameters], responses=described(CorrectionsPage))
    def get(self, request: Request, rig: str) -> Response:
        """For a rig: what each of its runs may read now, and the corrected items that concern it."""
        asked = validated(CorrectionsParameters, request.query_params)
        return Response(corrections_page(rig=calling_rig(request), **asked))


_RUN = "campaigns/<str:campaign>/runs/<str:run>"
urlpatterns = [
    path("kb/items/<int:id>/retract", RetractView.as_view(), name="retract"),
    path("kb/items/<int:id>/reinstate", ReinstateView.as_view(), name="reinstate"),
    path("kb/items/<int:id>/redact", RedactView.as_view(), name="redact"),
    path(f"{_RUN}/retract", RetractRunView.as_view(), name="retract-run"),
    path(f"{_RUN}/reinstate", ReinstateRunView.as_view(), name="reinstate-run"),
    path(f"{_RUN}/move", MoveRunView.as_view(), name="move-run"),
    path(f"{_RUN}/rename", RenameRunView.as_view(), name="rename-run"),
    path("rigs/<str:rig>", RemoveRigView.as_view(), name="rig"),
    path("campaigns/<str:campaign>/archived", ArchivedView.as_view(), name="archived"),
    path("rigs/<str:rig>/corrections", RigCorrectionsView.as_view(), name="corrections"),
]
