from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from grants.colleagues import access_of_user
from kb.pages.access import OWNER, access_of


class OwnerPagesMiddleware(MiddlewareMixin):
    """Guards every page under /ui/, so that no view can forget to, and sets `request.access`.

    A page is the owner's unless its view is marked `open_to_colleagues`. Staff have the admin.
    """

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if not request.path_info.startswith("/ui/"):
            return None
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        request.access = access_of_user(request.user)  # type: ignore[attr-defined]
        if access_of(request) is None:
            raise PermissionDenied("These pages are the owner’s.")
        return None

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_arguments: Any) -> None:
        if not request.path_info.startswith("/ui/") or access_of(request) == OWNER:
            return
        if not (request.method in ("GET", "HEAD") and getattr(view, "open_to_colleagues", False)):
            raise PermissionDenied("This is the owner’s. Your sign-in can only look at its folders.")
