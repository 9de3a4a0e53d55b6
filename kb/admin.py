from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from kb.admin_base import BoundedPaginator, ReadOnlyAdmin, listed_filter, pretty
from kb.engine.search import MAX_QUERY, Scope
from kb.models import Campaign, CampaignVersion, Event, Item, Ledger, Rig, Run
from kb.protocol.events import BODIES
from kb.protocol.names import is_name
from kb.protocol.text import cut
from kb.search import index

admin.site.site_header = admin.site.site_title = "Thermite admin"


@admin.register(Campaign)
class CampaignAdmin(ReadOnlyAdmin):
    list_display = ["name", "mode", "run_count", "item_count", "updated_at"]
    list_filter = ["mode"]
    search_fields = ["name"]


@admin.register(CampaignVersion)
class CampaignVersionAdmin(ReadOnlyAdmin):
    list_display = ["campaign", "version", "mode", "saved_by", "saved_at"]
    list_filter = ["mode"]
    search_fields = ["campaign__name", "goal"]


@admin.register(Rig)
class RigAdmin(ReadOnlyAdmin):
    list_display = ["name", "last_seen_at", "fingerprint", "offered_fingerprint", "enrolled_at"]
    list_filter = ["last_seen_at"]
    search_fields = ["name"]


@admin.register(Ledger)
class LedgerAdmin(ReadOnlyAdmin):
    list_display = ["name", "rig", "stored_through", "read_through", "opened_at", "closed_at"]
    list_filter = [("closed_at", admin.EmptyFieldListFilter), "rig"]
    search_fields = ["name", "rig__name"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["name", "campaign", "ledger", "mode", "status", "started_at"]
    list_filter = [listed_filter("status", ["running", "paused", "closed"]), "campaign", "ledger__rig"]
    list_select_related = ["campaign", "ledger__rig"]
    search_fields = ["name", "named_campaign"]


@admin.register(Item)
class ItemAdmin(ReadOnlyAdmin):
    list_display = ["seq", "short_title", "kind", "outcome", "campaign", "run", "by", "updated_at"]
    list_display_links = ["short_title"]
    list_filter = ["kind", "outcome", "campaign"]
    list_select_related = ()  # prefetched, so that no join decides the order of the scan
    ordering = ["-seq"]
    sortable_by = ["seq"]
    search_fields = ["title"]
    search_help_text = "Every word must be in the item’s title or text."
    exclude = ["facts"]
    readonly_fields = ["its_facts"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Item]:
        return Item.objects.order_by("-seq").prefetch_related("campaign", "run")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Item], search_term: str
    ) -> tuple[QuerySet[Item], bool]:
        if not search_term:
            return queryset, False
        kind, outcome = request.GET.get("kind__exact"), request.GET.get("outcome__exact")
        folder = request.GET.get("campaign__id__exact")
        scope = Scope(
            kinds=[kind] if kind else None,
            outcomes=[outcome] if outcome else None,
            folders=list(Campaign.objects.filter(pk=folder).values_list("name", flat=True))
            if folder
            else None,
        )
        found = index.every_word(search_term[:MAX_QUERY], scope, limit=BoundedPaginator.MOST)
        return queryset.filter(pk__in=[match.key for match in found.matches]), False

    @admin.display(description="title")
    def short_title(self, item: Item) -> str:
        return cut(item.title, 90) or item.ref

    @admin.display(description="facts")
    def its_facts(self, item: Item) -> str:
        return pretty(item.facts)


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["number", "kind", "ledger", "run", "actor", "at"]
    list_filter = [listed_filter("kind", list(BODIES)), "ledger__rig"]
    list_select_related = ()
    sortable_by = ()
    search_fields = ["run"]
    search_help_text = "A run’s name."
    exclude = ["data"]
    readonly_fields = ["as_reported"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return Event.objects.prefetch_related("ledger__rig")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Event], search_term: str
    ) -> tuple[QuerySet[Event], bool]:
        if not search_term:
            return queryset, False
        name = search_term.strip().lower()
        if not is_name(name):
            return queryset.none(), False
        return queryset.filter(ledger__in=Run.objects.filter(name=name).values("ledger"), run=name), False

    def actor(self, event: Event) -> str:
        return cut(str(event.data.get("actor", "")), 60)

    def at(self, event: Event) -> str:
        return cut(str(event.data.get("at", "")), 30)

    def as_reported(self, event: Event) -> str:
        return pretty(event.data)
