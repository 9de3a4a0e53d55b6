from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from kb.admin_base import (
    BoundedPaginator,
    ReadOnlyAdmin,
    RelatedFilter,
    link_to,
    link_to_list,
    listed_filter,
    pretty,
)
from kb.engine.search import MAX_QUERY, Scope
from kb.models import Campaign, CampaignVersion, Event, Item, Ledger, Rig, Run, StoredTry
from kb.protocol.events import BODIES
from kb.protocol.names import is_name
from kb.protocol.text import cut
from kb.search import index
from kb.search.indexing import RETRACTED

admin.site.site_header = admin.site.site_title = "Thermite admin"


@admin.register(Campaign)
class CampaignAdmin(ReadOnlyAdmin):
    list_display = ["name", "mode", "its_runs", "its_items", "updated_at", "archived_at"]
    list_filter = ["mode", ("archived_at", admin.EmptyFieldListFilter)]
    search_fields = ["name"]
    readonly_fields = ["its_runs", "its_items"]

    def view_on_site(self, campaign: Campaign) -> str:
        return reverse("campaign", args=[campaign.name])

    @admin.display(description="runs", ordering="run_count")
    def its_runs(self, campaign: Campaign) -> str:
        return link_to_list(Run, f"{campaign.run_count:,}", campaign__id__exact=campaign.pk)

    @admin.display(description="items")
    def its_items(self, campaign: Campaign) -> str:
        return link_to_list(Item, f"{campaign.item_count:,}", campaign__id__exact=campaign.pk)


@admin.register(CampaignVersion)
class CampaignVersionAdmin(ReadOnlyAdmin):
    list_display = ["campaign", "version", "mode", "saved_by", "saved_at"]
    list_filter = ["mode"]
    search_fields = ["campaign__name", "goal"]


@admin.register(Rig)
class RigAdmin(ReadOnlyAdmin):
    list_display = ["name", "last_seen_at", "fingerprint", "offered_fingerprint", "enrolled_at", "removed_at"]
    list_filter = ["last_seen_at"]
    search_fields = ["name"]


@admin.register(Ledger)
class LedgerAdmin(ReadOnlyAdmin):
    list_display = ["name", "rig", "stored_through", "read_through", "opened_at", "closed_at"]
    list_filter = [("closed_at", admin.EmptyFieldListFilter), ("rig", RelatedFilter)]
    search_fields = ["name", "rig__name"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["name", "folder", "its_items", "ledger", "mode", "status", "started_at"]
    list_filter = [
        listed_filter("status", ["running", "paused", "closed"]),
        ("campaign", RelatedFilter),
        ("ledger__rig", RelatedFilter),
    ]
    list_select_related = ["campaign", "ledger__rig"]
    search_fields = ["name", "named_campaign"]
    readonly_fields = ["its_items"]

    def view_on_site(self, run: Run) -> str:
        return reverse("run", args=[run.pk])

    def folder(self, run: Run) -> str:
        return link_to(run.campaign)

    @admin.display(description="items")
    def its_items(self, run: Run) -> str:
        return link_to_list(Item, "items", run__id__exact=run.pk)


@admin.register(Item)
class ItemAdmin(ReadOnlyAdmin):
    list_display = [
        "id",
        "short_title",
        "kind",
        "outcome",
        "in_use",
        "folder",
        "its_run",
        "by",
        "updated_at",
    ]
    list_display_links = ["short_title"]
    list_filter = ["kind", "outcome", ("campaign", RelatedFilter)]
    list_select_related = ()  # prefetched, so that no join decides the order of the scan
    ordering = ["-seq"]
    sortable_by = ["id"]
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
        scope = Scope(
            kinds=[kind, RETRACTED + kind] if kind else None,
            outcomes=[outcome] if outcome else None,
            folders=_names(Campaign, request.GET.get("campaign__id__exact")),
            runs=_names(Run, request.GET.get("run__id__exact")),
        )
        found = index.every_word(search_term[:MAX_QUERY], scope, limit=BoundedPaginator.MOST)
        return queryset.filter(pk__in=[match.key for match in found.matches]), False

    def view_on_site(self, item: Item) -> str:
        return reverse("item", args=[item.pk])

    def folder(self, item: Item) -> str:
        return link_to(item.campaign)

    @admin.display(description="run")
    def its_run(self, item: Item) -> str:
        return link_to(item.run)

    @admin.display(boolean=True)
    def in_use(self, item: Item) -> bool:
        return item.retracted is None

    @admin.display(description="title")
    def short_title(self, item: Item) -> str:
        return cut(item.title, 90) or item.ref

    @admin.display(description="facts")
    def its_facts(self, item: Item) -> str:
        return pretty(item.facts)


def _names(model: type[Campaign | Run], pk: str | None) -> list[str] | None:
    """The name of the row that a list is filtered by. The list has checked that it is a number."""
    return list(model._default_manager.filter(pk=int(pk)).values_list("name", flat=True)) if pk else None


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["number", "kind", "ledger", "run", "actor", "at"]
    list_filter = [listed_filter("kind", list(BODIES)), ("ledger__rig", RelatedFilter)]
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


@admin.register(StoredTry)
class TryAdmin(ReadOnlyAdmin):
    list_display = ["item_id", "title", "role", "outcome", "delta", "its_run"]
    list_display_links = ["title"]
    list_filter = ["role", "outcome", ("run__campaign", RelatedFilter)]
    ordering = ["-item"]
    sortable_by = ()
    exclude = ["record"]
    readonly_fields = ["as_derived"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[StoredTry]:
        return StoredTry.objects.prefetch_related("run")

    def view_on_site(self, stored: StoredTry) -> str:
        return reverse("item", args=[stored.pk])

    def title(self, stored: StoredTry) -> str:
        return cut(str(stored), 100)

    @admin.display(description="run")
    def its_run(self, stored: StoredTry) -> str:
        return link_to(stored.run)

    def as_derived(self, stored: StoredTry) -> str:
        return pretty(stored.record)
