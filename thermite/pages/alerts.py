"""Settings › Alerts."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from briefings.models import Alert, AlertAddress
from grants.pages.once import button, once
from kb.pages.access import actor_of
from kb.pages.forms import Form, NameField, page_of, posted, telling_refusals
from thermite.alerts.addresses import KINDS, SILENT_MINUTES, add_address, queue_test, remove_address


class AddressForm(Form):
    name = NameField()
    url = forms.CharField(
        label="Address",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="An Apprise address, such as a Slack or Discord webhook, ntfys://HOST/TOPIC or "
        "mailtos://USER:PASSWORD@HOST. Kept encrypted, and never shown again.",
    )
    kinds = forms.MultipleChoiceField(
        label="Tell it of", choices=KINDS.items(), initial=list(KINDS), widget=forms.CheckboxSelectMultiple
    )
    silent_minutes = forms.IntegerField(
        label="Minutes until a run is silent", initial=SILENT_MINUTES, min_value=5, max_value=7 * 24 * 60
    )


@sensitive_post_parameters("url")
@once
def alerts_page(request: HttpRequest) -> HttpResponse:
    form = AddressForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            address = add_address(**form.cleaned_data, actor=actor_of(request))
            messages.success(request, f"Added {address}. Send it a test.")
            return redirect("alerts")
    if form.data.get("url") and "url" not in form.errors:
        form.add_error("url", "Enter it again: an address is never sent back to the browser.")
    addresses = [(one, [KINDS[kind] for kind in one.kinds]) for one in AlertAddress.objects.all()]
    alerts = page_of(request, Alert.objects.select_related("address").order_by("-pk"))
    return render(request, "thermite/alerts.html", {"form": form, "addresses": addresses, "page": alerts})


@require_POST
@once
def send_test(request: HttpRequest, name: str) -> HttpResponse:
    with telling_refusals(request, "Not sent."):
        queue_test(name=name)
        messages.success(request, f"A test is on its way to {name}. The list below shows how it went.")
    return redirect("alerts")


remove = button(remove_address, "Removed {name}.", then="alerts")
