from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from grants.audit import OWNER_UI
from kb.models import Campaign, Run
from kb.pages.forms import Form, NameField, posted
from sync.imports.action import import_log
from sync.imports.log import MAX_BYTES, check_size

ROWS_PER_STEP = 2500


class ImportForm(Form):
    file = forms.FileField(
        label="Log file",
        allow_empty_file=True,  # the importer says what is wrong with it
        help_text=f"A table, JSON lines or a Markdown list of ideas, up to {MAX_BYTES // 2**20} MiB.",
    )
    campaign = NameField(help_text="Its folder takes the log. A new name makes a new campaign.")
    run = NameField(required=False, help_text="Left empty, it is named after the file.")
    metric = forms.CharField(
        max_length=200,
        required=False,
        help_text="The column to compare rows by, or none. Usually the log says.",
    )
    direction = forms.ChoiceField(
        choices=[("", "as the log says"), ("lower", "lower is better"), ("higher", "higher is better")],
        required=False,
    )
    # The page's script sends a long log again and again, to show progress. This is what it has added so far.
    added = forms.IntegerField(min_value=0, required=False)


def import_page(request: HttpRequest) -> HttpResponse:
    form = ImportForm(posted(request), request.FILES or None)
    form.fields["campaign"].widget.attrs["list"] = "campaign-names"
    context = {"form": form, "campaigns": Campaign.objects.values_list("name", flat=True)}
    if form.is_valid():
        with form.showing_refusals():
            given = dict(form.cleaned_data)
            upload, added = given.pop("file"), given.pop("added")
            check_size(upload.size)
            limit = None if added is None else ROWS_PER_STEP
            result = import_log(name=upload.name, content=upload.read(), **given, limit=limit, actor=OWNER_UI)
            run = Run.objects.filter(ledger__own=True, ledger__name=result.campaign, name=result.run).first()
            context |= {"result": result, "run": run, "added": (added or 0) + result.added}
    return render(request, "sync/import.html", context)
