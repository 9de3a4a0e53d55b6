"""Settings › Providers › MCP servers."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from briefings.mcp_servers import add_server, remove_server
from briefings.models import McpServer
from grants.pages.once import button, once
from kb.pages.access import actor_of
from kb.pages.forms import Form, NameField, page_of, posted


class ServerForm(Form):
    name = NameField()
    url = forms.CharField(
        label="Address",
        max_length=2000,
        widget=forms.URLInput({"placeholder": "https://notes.example.org/mcp"}),
    )
    header = forms.CharField(
        label="Secret header", required=False, widget=forms.TextInput({"placeholder": "Authorization"})
    )
    secret = forms.CharField(
        label="Its value",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Such as “Bearer …”. Kept encrypted, and never shown again.",
    )


@sensitive_post_parameters("secret")
@once
def servers_page(request: HttpRequest) -> HttpResponse:
    form = ServerForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            server = add_server(**form.cleaned_data, actor=actor_of(request))
            messages.success(request, f"Added {server}. A campaign can now name it for its agents.")
            return redirect("mcp-servers")
    if form.data.get("secret"):
        form.add_error("secret", "Enter it again: a secret is never sent back to the browser.")
    return render(
        request, "briefings/servers.html", {"form": form, "page": page_of(request, McpServer.objects.all())}
    )


remove = button(remove_server, "Removed {name}.", then="mcp-servers")
