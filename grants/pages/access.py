"""Rigs, tokens and the audit log.

A new secret is shown in the answer to the request that made it. A redirect would have to carry it in the
session or a cookie.
"""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from grants.models import AuditEntry, Role, Token
from grants.pages.once import button, once
from grants.rigs import accept_key, enrol_rig, replace_rig_token
from grants.tokens import ISSUED_ROLES, Issued, issue_token, revoke_token
from kb.models import Rig
from kb.pages.access import actor_of
from kb.pages.forms import (
    CampaignField,
    FoldersForm,
    Form,
    choices,
    environment_for,
    page_of,
    posted,
    telling_refusals,
)
from kb.protocol.errors import Refusal
from kb.protocol.names import RIG_RULE


class RigForm(Form):
    rig = forms.CharField(label="Name", max_length=200, help_text=f"{RIG_RULE}.")


class KeyForm(Form):
    fingerprint = forms.CharField(max_length=200)


class TokenForm(FoldersForm):
    name = forms.CharField(max_length=80, help_text="Who or what will use it.")
    role = forms.ChoiceField(choices=choices(role.value for role in ISSUED_ROLES), initial=Role.OPERATOR)
    campaign = CampaignField(required=False, help_text="The loop’s own. A new name makes a new campaign.")

    def clean(self) -> None:
        """The page hides the fields of other roles, so what was left in them does not count."""
        role = self.cleaned_data.get("role")
        if role == Role.VIEWER:
            super().clean()
        else:
            self.errors.pop("folders", None)
        if role != Role.LOOP:
            self.errors.pop("campaign", None)

    def issue(self, request: HttpRequest) -> Issued:
        name, role, campaign = (self.cleaned_data.get(field, "") for field in ("name", "role", "campaign"))
        if role == Role.LOOP and not campaign:
            raise Refusal("campaign: name the loop’s campaign")
        if role == Role.VIEWER and self.chosen_folders() == []:
            raise Refusal("folders: choose one or more, or every folder")
        return issue_token(
            role=role,
            name=name,
            campaign=campaign if role == Role.LOOP else None,
            campaigns=self.chosen_folders() if role == Role.VIEWER else None,
            actor=actor_of(request),
        )


class AuditForm(Form):
    action = forms.CharField(max_length=60, required=False)


@never_cache
@once
def rigs_page(request: HttpRequest) -> HttpResponse:
    form = RigForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            rig = form.cleaned_data["rig"]
            return _rigs(request, RigForm(), joining=rig, secret=enrol_rig(name=rig, actor=actor_of(request)))
    return _rigs(request, form)


@require_POST
@never_cache
@once
def new_rig_token(request: HttpRequest, rig: str) -> HttpResponse:
    with telling_refusals(request):
        return _rigs(
            request, RigForm(), joining=rig, secret=replace_rig_token(name=rig, actor=actor_of(request))
        )
    return redirect("rigs")


def _rigs(request: HttpRequest, form: RigForm, *, joining: str = "", secret: str = "") -> HttpResponse:
    in_use = Token.objects.filter(rig=OuterRef("pk"), revoked_at=None, used_at__isnull=False)
    rigs = Rig.objects.enrolled().annotate(has_joined=Exists(in_use))
    context: dict[str, Any] = {"form": form, "page": page_of(request, rigs)}
    if joining:
        join = f"{environment_for(request, secret)} thermite rig join {joining}"
        context |= {"joining": joining, "snippet": f"{join}\nthermite rig serve"}
    return render(request, "grants/rigs.html", context)


@require_POST
@once
def accept_rig_key(request: HttpRequest, rig: str) -> HttpResponse:
    with telling_refusals(request):
        accept_key(name=rig, **KeyForm(request.POST).require(), actor=actor_of(request))
        messages.success(request, f"Control now takes {rig}’s reports under its new key.")
    return redirect("rigs")


@never_cache
@once
def tokens_page(request: HttpRequest) -> HttpResponse:
    form, issued = TokenForm(posted(request)), None
    if form.is_valid():
        with form.showing_refusals():
            form, issued = TokenForm(None), form.issue(request)
    page = page_of(
        request, Token.objects.select_related("rig", "campaign").filter(revoked_at=None).order_by("-pk")
    )
    return render(request, "grants/tokens.html", {"form": form, "issued": issued, "page": page})


revoke_a_token = button(revoke_token, "The token no longer works.", then="tokens")


@require_safe
def audit_page(request: HttpRequest) -> HttpResponse:
    form, entries = AuditForm(request.GET), AuditEntry.objects.order_by("-pk")
    action = form.cleaned_data["action"] if form.is_valid() else ""
    page = page_of(request, entries.filter(action=action) if action else entries)
    return render(request, "grants/audit.html", {"page": page, "action": action})
