"""What the forms and views of every page share."""

import contextlib
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from kb.access import Access
from kb.models import Campaign
from kb.pages.access import OWNER, campaigns_for
from kb.protocol.errors import Refusal
from kb.protocol.names import NAME_PATTERN, NAME_RULE
from kb.protocol.text import cut

PAGE_SIZE = 50


_PLAIN_ERRORS = {
    "required": "This is needed.",
    "invalid_choice": "That is not one of the choices now. Choose again.",
    "max_length": "At most %(limit_value)d characters fit here, and this has %(show_value)d.",
    "max_value": "The most is %(limit_value)s.",
    "min_value": "The least is %(limit_value)s.",
    "null_characters_not_allowed": "This holds a character that cannot be stored.",
}
_FIELD_PREFIX = re.compile(r"\A(bad \w+ payload: )?([a-z_]+(\.\d+[\w.]*)?: )?")


class Form(forms.Form):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.error_messages |= _PLAIN_ERRORS

    @contextlib.contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Show an action's refusal as an error, beside the field that it names."""
        try:
            yield
        except Refusal as refusal:
            field, _, reason = refusal.message.partition(": ")
            if field in self.fields:
                self.add_error(field, as_sentence(reason))
            else:
                self.add_error(None, as_sentence(refusal.message))

    def require(self) -> dict[str, Any]:
        """The cleaned data of a form whose errors have no field to be shown beside."""
        for field, errors in self.errors.items():
            raise Refusal(f"{self[field].label}: {errors[0]}")
        return self.cleaned_data


class FoldersForm(Form):
    """Chooses some folders, or all. Its template is parts/folders_field.html."""

    every_folder = forms.BooleanField(required=False)
    folders = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, *, chosen: Sequence[str] | None = ()) -> None:
        super().__init__(data, initial={"every_folder": chosen is None, "folders": chosen})
        names = {*Campaign.objects.listed().values_list("name", flat=True), *(chosen or ())}
        self.fields["folders"].choices = choices(sorted(names))  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data["every_folder"] and self.cleaned_data.get("folders"):
            self.add_error("folders", "Tick either “Every folder” or single folders, not both.")

    def chosen_folders(self) -> list[str] | None:
        return None if self.cleaned_data["every_folder"] else self.cleaned_data["folders"]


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


class CampaignField(NameField):
    """A known campaign's name or a new one. Its page holds `{% campaign_names %}`."""

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return super().widget_attrs(widget) | {"list": "campaign-names", "autocomplete": "off"}


class ParagraphField(forms.CharField):
    """Turns CRLF into LF. A browser counts a line end as one character for `maxlength`, but sends two."""

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and value.replace("\r\n", "\n"))


def choices(values: Iterable[str], *, blank: str | None = None) -> list[tuple[str, str]]:
    return ([("", blank)] if blank else []) + [(value, value) for value in values]


def folder_choices(access: Access = OWNER, *, chosen: str | None = None) -> list[tuple[str, str]]:
    """An archived folder is offered only when a link has `chosen` it."""
    folders = campaigns_for(access).filter(run_count__gt=0).values_list("name", "archived_at")
    names = (name for name, archived in folders if not archived or name == chosen)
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
        messages.error(request, f"{lead} {in_plain_words(refusal)}")


def in_plain_words(refusal: Refusal) -> str:
    """A refusal as a sentence, without the name that programs know its field by."""
    return as_sentence(cut(_FIELD_PREFIX.sub("", refusal.message), 500))


def as_sentence(reason: str) -> str:
    """Adds a capital and a full stop to a refusal, unless it is a sentence already."""
    if reason.endswith((".", "?", "…")):
        return reason
    starts_with_a_word = reason.partition(" ")[0].isalpha()
    return f"{reason[0].upper() + reason[1:] if starts_with_a_word else reason}."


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
