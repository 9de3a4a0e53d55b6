"""The admin's health page: whether the background work keeps up."""

from datetime import timedelta

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from kb.models import Ledger
from kb.pages.forms import page_of
from kb.search import meaning_status
from sync.models import JobRun
from thermite.background import JOBS

# A run that works is noted only once a minute.
OVERDUE_AFTER = timedelta(minutes=3)


@require_safe
def health_page(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("kb.view_ledger"):
        raise PermissionDenied
    ledgers = Ledger.objects.select_related("rig").annotate(lag=F("stored_through") - F("read_through"))
    runs, meaning = JobRun.objects.in_bulk(), meaning_status()
    context = {
        "title": "Health",
        "page": page_of(request, ledgers.exclude(closed_at__isnull=False, lag=0).order_by("-lag", "pk")),
        "jobs": [(name, runs.get(name), _state(runs.get(name))) for name in JOBS],
        "meaning": meaning,
        "backlog": meaning.total - meaning.done,
    }
    return render(request, "admin/health.html", admin.site.each_context(request) | context)


def _state(run: JobRun | None) -> str:
    if run is None:
        return "never run"
    if run.failures:
        return f"failing ({run.failures} in a row)"
    return "overdue" if timezone.now() - run.last_run_at > OVERDUE_AFTER else "working"
