"""Every error of the API as `{"error": "<why>"}`, in one place."""

import logging
import sys
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template import loader
from django.views import defaults
from rest_framework import exceptions
from rest_framework.response import Response

from kb.protocol.errors import Refusal
from kb.protocol.text import storable

logger = logging.getLogger(__name__)

DATABASE_AWAY = "control's database is not available: try again"
_AWAY_ERRORS = (OperationalError, InterfaceError)  # it is restarting, locked for too long, or full
_RETRY = {"Retry-After": "5"}


def api_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response(storable(error.as_json()), status=error.status)
    if isinstance(error, exceptions.NotAuthenticated | exceptions.PermissionDenied):
        # A token that may not call a route learns no more than a wrong one.
        return Response({"error": "unauthorized"}, status=401, headers={"WWW-Authenticate": "Bearer"})
    if isinstance(error, exceptions.APIException):
        allow = {"Allow": ", ".join(context["view"].allowed_methods)} if error.status_code == 405 else None
        return Response(
            {"error": storable(_first_problem(error.detail))}, status=error.status_code, headers=allow
        )
    if isinstance(error, _AWAY_ERRORS):
        logger.error("database not available: %s", error)
        return Response({"error": DATABASE_AWAY}, status=503, headers=_RETRY)
    return None


def _first_problem(detail: Any, where: tuple[str, ...] = ()) -> str:
    if isinstance(detail, dict):
        field, inner = next(iter(detail.items()))
        return _first_problem(inner, where if field == "non_field_errors" else (*where, str(field)))
    if isinstance(detail, list):
        return _first_problem(next(problem for problem in detail if problem), where)
    return f"{'.'.join(where)}: {detail}" if where else str(detail)


def _for_a_program(request: HttpRequest) -> bool:
    return request.path_info.startswith(("/v1/", "/metrics"))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _for_a_program(request):
        return JsonResponse({"error": storable(f"bad request: {exception}")}, status=400)
    return defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _for_a_program(request):
        return JsonResponse({"error": "no such route"}, status=404)
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles what a page or any middleware raised."""
    if isinstance(sys.exception(), _AWAY_ERRORS):
        if _for_a_program(request):
            return JsonResponse({"error": DATABASE_AWAY}, status=503, headers=_RETRY)
        return HttpResponse(loader.render_to_string("503.html"), status=503, headers=_RETRY)
    if _for_a_program(request):
        return JsonResponse({"error": "control failed: its log says why"}, status=500)
    return defaults.server_error(request)
