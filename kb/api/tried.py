"""The route that answers "was this tried?"."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.access import READERS, access_of
from kb.api.fields import validated
from kb.api.schema import answer
from kb.api.serializers import TriedParameters
from kb.tried import tried


class TriedView(APIView):
    roles = READERS

    @extend_schema(parameters=[TriedParameters], responses=answer("Tried", tally=serializers.DictField()))
    def get(self, request: Request) -> Response:
        """The past tries closest to an idea, and how they ended."""
        asked = validated(TriedParameters, request.query_params)
        return Response(tried(**asked | {"campaigns": access_of(request).within(asked["campaigns"])}))
