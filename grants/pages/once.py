"""A form acts once, however often a double click, a reload or Back sends it."""

import functools
import hashlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from grants.models import SentForm
from kb.pages.access import actor_of
from kb.pages.forms import back, telling_refusals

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


def button(act: Callable[..., Any], said: str = "", *, then: str) -> Callable[..., HttpResponse]:
    """A view that calls `act` with its address's parts, and goes on to the page `then`.

    There it tells the owner `said`, filled in with those parts, or else what `act` returned.
    """

    @require_POST
    @once
    def view(request: HttpRequest, **named: Any) -> HttpResponse:
        with telling_refusals(request):
            done = act(**named, actor=actor_of(request))
            messages.success(request, said.format(**named) or done)
        return redirect(then)

    return view
