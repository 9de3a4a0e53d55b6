"""The Import page: a file is previewed, and counts once the owner confirms how it is read."""

import base64
import re
import zlib
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kb.models import Run
from kb.pages.access import actor_of
from kb.pages.forms import CampaignField, Form, NameField, posted
from kb.protocol.canonical import sha256
from kb.protocol.errors import Refusal
from sync.imports.action import import_log
from sync.imports.log import MAX_BYTES, NONE, check_size
from sync.imports.previews import columns_in
from sync.imports.request import ImportRequest

ROWS_PER_STEP = 2500
MOST_STEPS = 5  # the whole file is read for each

# Django takes 2.5 MB of a form's fields. A larger file stays in the browser's file field.
_MOST_CARRIED = 2_000_000
_COLUMNS = ("metric", "description", "status", "time", "group")
_IN_THE_FORMS_WORDS = [
    (r"pass --direction lower or --direction higher", "choose a Direction"),
    (r"(?:pass|use) --(\w+)(?: with)? (?!if |to |for )", r"set “\1” to "),
    (r"with --replace", "with “replace” ticked"),
    (r"use --replace", "tick “replace”"),
    (r"(?:(?:pass|use|name one with) )?--(metric|direction|run)\b", r"set “\1”"),
    (r"“(metric|direction|run|replace|description|status|time|group)”", lambda name: name[1].capitalize()),
]


class ImportForm(Form):
    file = forms.FileField(
        label="Log file",
        required=False,
        allow_empty_file=True,  # the importer says what is wrong with it
        help_text="A loop's log, a tracker's CSV export, a Markdown journal or a list of ideas, "
        f"up to {MAX_BYTES // 2**20} MiB.",
    )
    campaign = CampaignField(help_text="Its folder takes the log. A new name makes a new campaign.")
    run = NameField(required=False, help_text="Left empty, it is named after the file.")
    metric = forms.CharField(max_length=200, required=False, widget=forms.Select)
    direction = forms.ChoiceField(
        choices=[("", "as the log says"), ("lower", "lower is better"), ("higher", "higher is better")],
        required=False,
    )
    description = forms.CharField(max_length=200, required=False, widget=forms.Select)
    status = forms.CharField(max_length=200, required=False, widget=forms.Select)
    time = forms.CharField(max_length=200, required=False, widget=forms.Select)
    group = forms.CharField(max_length=200, required=False, widget=forms.Select)
    replace = forms.BooleanField(required=False, label="Replace the run's earlier reading with this one")
    confirm = forms.BooleanField(required=False)
    previewed = forms.CharField(required=False)  # a digest of the file and choices that were previewed
    # The preview carries the file, so that control keeps nothing of one that is never confirmed.
    name = forms.CharField(max_length=255, required=False, strip=False, widget=forms.HiddenInput)
    carried = forms.CharField(required=False, widget=forms.HiddenInput)
    # To show progress, the page's script imports a long log in steps. This counts the rows added so far.
    added = forms.IntegerField(min_value=0, required=False)

    def log(self) -> tuple[str, bytes]:
        """The file's name and content."""
        if upload := self.cleaned_data.get("file"):
            check_size(upload.size)
            return upload.name, upload.read()
        try:
            packed, unpacker = base64.b64decode(self.cleaned_data.get("carried", "")), zlib.decompressobj()
            content = unpacker.decompress(packed, MAX_BYTES)
        except (ValueError, zlib.error):
            raise Refusal("file: choose the file again") from None
        if not unpacker.eof:
            raise Refusal("file: choose a file")
        return self.cleaned_data.get("name", ""), content

    def offer(self, columns: list[str], used: dict[str, Any]) -> None:
        for role in _COLUMNS:
            as_read = f"{used[role]} (as found)" if used.get(role) else "find it in the log"
            named = [(name, name) for name in (*columns, NONE)]
            self.fields[role].widget.choices = [("", as_read), *named]
        if used.get("direction") and not self.cleaned_data.get("direction"):
            select = self.fields["direction"].widget
            select.choices = [("", f"{used['direction']} is better (as found)"), *select.choices[1:]]


def import_page(request: HttpRequest) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    context: dict[str, Any] = {"form": form}
    if form.is_bound:
        form.full_clean()
        with form.showing_refusals():
            context |= _read(form, *form.log(), actor=actor_of(request))
    return render(request, "sync/import.html", context)


def _read(form: ImportForm, name: str, content: bytes, *, actor: str) -> dict[str, Any]:
    """The import's result, or else the preview, which may be a refusal that another choice can lift."""
    given, result = form.cleaned_data, None
    choices = {field: given.get(field) for field in ("campaign", "run", "direction", "replace", *_COLUMNS)}
    previewed = sha256([choices, zlib.crc32(content)])
    # Only what was previewed is imported: a name typed since then may be another run's.
    confirmed = given["confirm"] and given.get("previewed") == previewed
    if not form.errors:
        with form.showing_refusals():
            step = max(ROWS_PER_STEP, content.count(b"\n") // MOST_STEPS + 1)
            try:
                result = import_log(
                    ImportRequest.from_form(
                        name=name,
                        content=content,
                        **choices,
                        keeps_choices=True,
                        dry_run=not confirmed,
                        limit=None if given["added"] is None else step,
                        actor=actor,
                    )
                )
            except Refusal as refusal:
                raise Refusal(_in_the_forms_words(refusal.message)) from None
    shown: dict[str, Any] = {"result": result}
    if result:
        shown |= {
            "statuses": result.statuses.items(),
            "warnings": [*map(_in_the_forms_words, result.warnings)],
        }
    if result and confirmed:
        run = Run.objects.filter(ledger__own=True, campaign__name=result.campaign, name=result.run).first()
        return shown | {"form": ImportForm(), "run": run, "added": (given["added"] or 0) + result.added}
    if "file" in form.errors and not any(given.get(role) for role in _COLUMNS):
        return {}
    columns = (result.header or []) if result else columns_in(name, content)
    form.offer(columns, {**result.columns, "direction": result.direction} if result else {})
    carried = base64.b64encode(zlib.compress(content)).decode()
    return shown | {
        "name": name,
        "previewed": previewed,
        "changed": given["confirm"] and not confirmed,
        "carried": carried if len(carried) <= _MOST_CARRIED else "",
        "choices": [form[role] for role in ("metric", "direction", *_COLUMNS[1:])] if columns else [],
    }


def _in_the_forms_words(message: str) -> str:
    """The importer names the command line's flags."""
    for flag, field in _IN_THE_FORMS_WORDS:
        message = re.sub(flag, field, message)  # type: ignore[call-overload]
    return message
