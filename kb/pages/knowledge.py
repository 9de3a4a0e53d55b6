"""The Knowledge page: search, and the campaign folders."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from kb.pages.access import access_of, campaigns_for, open_to_colleagues
from kb.pages.forms import page_of
from kb.pages.searching import SearchForm
from kb.search import meaning_status

FOLDERS_ON_A_PAGE = 60


@open_to_colleagues
@require_safe
def knowledge_page(request: HttpRequest) -> HttpResponse:
    access = access_of(request)
    form = SearchForm(request.GET, access)
    # Sorted here, because the databases order punctuation differently.
    folders = sorted(campaigns_for(access).filter(run_count__gt=0), key=str)
    listed = [folder for folder in folders if not folder.archived_at]
    context = {
        "form": form,
        "page": page_of(request, listed, FOLDERS_ON_A_PAGE),
        "archived": len(folders) - len(listed),
        "meaning": meaning_status(),
    }
    if form.is_valid():
        found = form.find()
        context |= {"found": found, "filters": form.filters(found.results)}
    return render(request, "kb/knowledge.html", context)
