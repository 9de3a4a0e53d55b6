from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin


class OwnerPagesMiddleware(MiddlewareMixin):
    """Every page under /ui/ is the owner's, so that no view can forget to say so. Staff have the admin."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if not request.path_info.startswith("/ui/"):
            return None
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if not request.user.is_superuser:
            raise PermissionDenied("These pages are the owner’s.")
        return None
