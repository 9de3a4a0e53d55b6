"""What the forms and views of every page share."""

import contextlib
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from kb.models import Campaign
from kb.protocol.errors import Refusal
from kb.protocol.names import NAME_PATTERN, NAME_RULE
from kb.protocol.text import cut

PAGE_SIZE = 50


class Form(forms.Form):
    @contextlib.contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Show an action's refusal as an error, beside the field that it names."""
        try:
            yield
        except Refusal as refusal:
            field, _, reason = refusal.message.partition(": ")
            if field in self.fields:
                self.add_error(field, reason)
            else:
                self.add_error(None, refusal.message)

    def require(self) -> dict[str, Any]:
        """The cleaned data of a form whose errors have no field to be shown beside."""
        for field, errors in self.errors.items():
            raise Refusal(f"{field}: {errors[0]}")
        return self.cleaned_data


class NameField(forms.RegexField):
    """A campaign's or a run's name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            rf"\A{NAME_PATTERN}\Z",
            strip=True,
            error_messages={"invalid": f"A name is {NAME_RULE}."},
            widget=forms.TextInput({"autocapitalize": "none", "spellcheck": "false"}),
            **options,
        )


class ParagraphField(forms.CharField):
    """Browsers send CRLF for a line end, which they counted as one character."""

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and value.replace("\r\n", "\n"))


def choices(values: Iterable[str], *, blank: str | None = None) -> list[tuple[str, str]]:
    return ([("", blank)] if blank else []) + [(value, value) for value in values]


def folder_choices() -> list[tuple[str, str]]:
    names = Campaign.objects.filter(run_count__gt=0).values_list("name", flat=True)
    return choices(sorted(names), blank="every folder")


def posted(request: HttpRequest) -> Any:
    """The data to bind a form to: none unless it was sent."""
    return request.POST if request.method == "POST" else None


@contextlib.contextmanager
def telling_refusals(request: HttpRequest, lead: str = "Not changed.") -> Iterator[None]:
    """Tell an action's refusal at the top of the next page."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, f"{lead} {cut(refusal.message, 500)}")


def back(request: HttpRequest, route: str = "/", *arguments: Any) -> HttpResponse:
    """Return to the page that sent the form, or to `route` when the browser does not name it."""
    sender = request.headers.get("Referer", "")
    if sender.startswith(f"{request.scheme}://{request.get_host()}/"):
        return redirect(sender)
    return redirect(route, *arguments)


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def control_address(request: HttpRequest) -> str:
    """Where rigs and clients reach control."""
    return settings.THERMITE_PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def environment_for(request: HttpRequest, token: str) -> str:
    """What goes before a command, in a shell on another machine, for it to reach control with this token."""
    return f"CONTROL_URL={shlex.quote(control_address(request))} THERMITE_TOKEN={token}"
