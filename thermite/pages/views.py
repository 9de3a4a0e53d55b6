from typing import Any

from django.conf import settings
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from grants import owner
from grants.audit import OWNER_UI
from grants.colleagues import access_of_user
from grants.models import Role
from grants.pages.once import once
from grants.tokens import issue_token
from kb.pages.access import open_to_colleagues
from kb.pages.forms import control_address


@open_to_colleagues
def first_page(request: HttpRequest) -> HttpResponse:
    return redirect("admin:index" if _only_staff(request) else "knowledge")


def _only_staff(request: HttpRequest) -> bool:
    return request.user.is_staff and access_of_user(request.user) is None


class SignInView(LoginView):
    def get_success_url(self) -> str:
        # Whoever opens control's address is sent here with a page as `next`, which would refuse staff.
        wanted = super().get_success_url()
        return reverse("admin:index") if wanted.startswith("/ui/") and _only_staff(self.request) else wanted

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        # Only someone at control's own machine is told its paths.
        local = not settings.THERMITE_PUBLIC_URL and self.request.META.get("REMOTE_ADDR") in (
            "127.0.0.1",
            "::1",
        )
        hints = {"owner": owner.OWNER_NAME, "password_file": owner.password_file() if local else None}
        return super().get_context_data(**kwargs, **hints)


@never_cache
@once
def connect_page(request: HttpRequest) -> HttpResponse:
    secret = None
    if request.method == "POST":
        secret = issue_token(role=Role.OPERATOR, name="MCP client", actor=OWNER_UI).secret
    return render(request, "thermite/connect.html", {"address": control_address(request), "secret": secret})
