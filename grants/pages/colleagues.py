"""Settings › Colleagues. A new password is shown in the answer to the request that made it."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from grants.colleagues import (
    add_colleague,
    change_folders,
    remove_colleague,
    replace_password,
    require_colleague,
)
from grants.models import Colleague
from grants.pages.once import button, once
from kb.pages.access import actor_of
from kb.pages.forms import FoldersForm, NameField, control_address, page_of, posted, telling_refusals


class ColleagueForm(FoldersForm):
    name = NameField(label="Username")


@never_cache
@once
def colleagues_page(request: HttpRequest) -> HttpResponse:
    form = ColleagueForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            name = form.cleaned_data["name"]
            password = add_colleague(name=name, folders=form.chosen_folders(), actor=actor_of(request))
            return _colleagues(request, ColleagueForm(None), name=name, password=password)
    return _colleagues(request, form)


@require_POST
@never_cache
@once
def new_password(request: HttpRequest, pk: int) -> HttpResponse:
    with telling_refusals(request):
        password = replace_password(pk=pk, actor=actor_of(request))
        return _colleagues(request, ColleagueForm(None), name=require_colleague(pk), password=password)
    return redirect("colleagues")


def _colleagues(request: HttpRequest, form: ColleagueForm, **shown: Any) -> HttpResponse:
    page = page_of(request, Colleague.objects.select_related("user").order_by("user__username"))
    context = {"form": form, "page": page, "address": control_address(request)}
    return render(request, "grants/colleagues.html", context | shown)


def colleague_page(request: HttpRequest, pk: int) -> HttpResponse:
    colleague = Colleague.objects.filter(pk=pk).first()
    if colleague is None:
        raise Http404("No such colleague.")
    form = FoldersForm(posted(request), chosen=colleague.folders)
    if form.is_valid():
        with form.showing_refusals():
            change_folders(pk=pk, folders=form.chosen_folders(), actor=actor_of(request))
            messages.success(request, f"Saved what {colleague} may look at.")
            return redirect("colleagues")
    return render(request, "grants/colleague.html", {"colleague": colleague, "form": form})


remove = button(remove_colleague, "That sign-in no longer works.", then="colleagues")
