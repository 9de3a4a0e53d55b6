"""The request that a rig holds open."""

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from grants.authentication import IsThatRig, calling_rig
from kb.api.fields import validated
from kb.api.schema import described
from kb.protocol.waiting import MAX_WAIT_SECONDS
from sync.news import News, NewsAnswer, Seen, brought_up_to_date, note_seen, seen_lately
from sync.waiting import waiting_room


class WaitParameters(serializers.Serializer):
    seen = serializers.CharField(required=False, help_text="The last `next`. Without it, nothing waits.")
    seconds = serializers.IntegerField(min_value=0, max_value=MAX_WAIT_SECONDS, default=MAX_WAIT_SECONDS)
    items = serializers.BooleanField(default=True, help_text="Whether new items end the wait.")


class WaitView(APIView):
    permission_classes = [IsThatRig]

    @extend_schema(parameters=[WaitParameters], responses=described(NewsAnswer))
    def get(self, request: Request, rig: str) -> HttpResponseBase:
        """For a rig: wait until control has something for it.

        `runs` have new items in their feeds. `changed` means a command, a grant, a correction or another
        change, after which a rig should fetch everything.
        """
        asked, caller = validated(WaitParameters, request.query_params), calling_rig(request)
        news = News(caller.pk, wants_items=asked["items"])
        if "seen" in asked:
            news = news._replace(seen=Seen.parse(asked["seen"]))
        if not seen_lately(caller):
            note_seen([caller.pk])
        if not ("seen" in asked and asked["seconds"]):
            return Response(brought_up_to_date([news])[0].answer())
        return StreamingHttpResponse(
            waiting_room.answer(news, seconds=asked["seconds"]),
            content_type="application/json",
            headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},  # nginx passes each space on
        )
