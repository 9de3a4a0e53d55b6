from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.schema import answer
from kb.models import SeqCounter


class HealthView(APIView):
    authentication_classes = []
    permission_classes = []

    @extend_schema(responses=answer("Health", ok=serializers.BooleanField()))
    def get(self, request: Request) -> Response:
        """Whether control can reach its database. It takes no token."""
        SeqCounter.objects.exists()
        return Response({"ok": True})
