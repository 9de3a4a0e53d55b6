"""A form acts once, however often a double click, a reload or Back sends it."""

import functools
import hashlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from grants.models import SentForm
from kb.pages.forms import back

REMEMBERED_FOR = timedelta(days=30)

SENT_AGAIN = "That form was sent already, so nothing was done a second time."


def once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Answer a form that was sent before with the page that it came from.

    Django masks the CSRF token anew for each page, so a form that is sent twice is known by its token.
    """

    @functools.wraps(view)
    def guarded(request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        if "csrfmiddlewaretoken" not in request.POST:
            return view(request, *arguments, **named)
        digest = hashlib.sha256(f"{request.path}?{request.POST.urlencode()}".encode()).hexdigest()
        # A second request waits here for the first, and acts only if the first one failed.
        with transaction.atomic():
            if SentForm.objects.get_or_create(digest=digest)[1]:
                SentForm.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR).delete()
                return view(request, *arguments, **named)
        messages.info(request, SENT_AGAIN)
        return back(request)

    return guarded
