from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from grants import owner
from grants.colleagues import access_of_user
from grants.models import Role
from grants.pages.once import once
from grants.tokens import issue_token
from kb.pages.access import actor_of, open_to_colleagues
from kb.pages.forms import CampaignField, Form, control_address, environment_for
from thermite.pages.clients import client_setups


@open_to_colleagues
def first_page(request: HttpRequest) -> HttpResponse:
    return redirect("admin:index" if _only_staff(request) else "overview")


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


class LoopForm(Form):
    campaign = CampaignField(
        help_text="Its folder takes the loop’s results. A new name makes a new campaign."
    )
    machine = forms.CharField(max_length=80, required=False, help_text="A name for its token, such as gpu-2.")


@never_cache
@once
def connect_page(request: HttpRequest) -> HttpResponse:
    form = LoopForm(request.POST if "campaign" in request.POST else None)
    context: dict[str, Any] = {"address": control_address(request), "form": form}
    if form.is_valid():
        campaign, name = form.cleaned_data["campaign"], form.cleaned_data["machine"] or "Loop"
        secret = issue_token(role=Role.LOOP, name=name, campaign=campaign, actor=actor_of(request)).secret
        context["attach"] = f"{environment_for(request, secret)} thermite attach --campaign {campaign}"
    elif request.method == "POST" and not form.is_bound:
        role = Role.VIEWER if request.POST.get("role") == Role.VIEWER else Role.OPERATOR
        context["secret"] = issue_token(role=role, name="MCP client", actor=actor_of(request)).secret
    context["clients"] = client_setups(f"{context['address']}/mcp", context.get("secret", "YOUR_TOKEN"))
    return render(request, "thermite/connect.html", context)
