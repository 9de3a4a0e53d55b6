"""Leaving a note for later agents."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.access import WRITERS, access_of
from kb.api.schema import described
from kb.protocol.items.wire import WireItem
from kb.protocol.wire import checked
from sync.notes import Note, write_note


class NotesView(APIView):
    roles = WRITERS

    @extend_schema(request=Note, responses={201: described(WireItem)})
    def post(self, request: Request, campaign: str) -> Response:
        """Write a field note in a campaign's folder. The answer is its item."""
        item = write_note(access_of(request), campaign=campaign, note=checked(Note, request.data))
        return Response(item.as_json(), status=201)
