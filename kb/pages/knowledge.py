"""The Knowledge page: search, and the campaign folders."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.models import Campaign
from kb.pages.forms import page_of
from kb.pages.searching import SearchForm
from kb.search import meaning_status

FOLDERS_ON_A_PAGE = 60


@require_safe
def knowledge_page(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    # Sorted here, because the databases order punctuation differently.
    folders = sorted(Campaign.objects.filter(run_count__gt=0), key=str)
    context = {
        "form": form,
        "page": page_of(request, folders, FOLDERS_ON_A_PAGE),
        "meaning": meaning_status(),
    }
    if form.is_valid():
        found = form.find()
        context |= {"found": found, "filters": form.filters(found.results)}
    return render(request, "kb/knowledge.html", context)
