"""Which token may call which REST route. A route that says nothing is the owner's."""

from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from grants.models import Role, Token
from grants.tokens import token_in
from kb.models import Rig

if TYPE_CHECKING:
    from rest_framework.views import APIView  # it loads this module, through the settings


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Token] | None:
        token = token_in(request.headers.get("Authorization", ""))
        return (AnonymousUser(), token) if token else None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasRole(BasePermission):
    """A token of any of the `roles` that the view lists, or else the owner's."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.auth, Token) and request.auth.role in getattr(view, "roles", [Role.OWNER])


class IsThatRig(BasePermission):
    """The token of the rig that the path names."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        rig = request.auth.rig if isinstance(request.auth, Token) else None
        return rig is not None and rig.name == view.kwargs["rig"]


def calling_rig(request: Request) -> Rig:
    assert isinstance(request.auth, Token)
    assert request.auth.rig is not None
    return request.auth.rig
