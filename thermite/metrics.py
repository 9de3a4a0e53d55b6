"""Prometheus metrics. Times are this process's own; gauges come from the database."""

import logging
import time
from collections.abc import Callable, Iterator

from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from rest_framework.request import Request
from rest_framework.views import APIView

from briefings.models import Command
from grants.models import Role
from kb.models import Campaign, Ledger, Rig
from kb.protocol.names import KINDS
from sync.models import JobRun
from sync.waiting import waiting_room

logger = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram("thermite_request_seconds", "Time to answer a request.", ["route", "status"])
_OF_ONE_ROUTE = {
    "api:ingest": Histogram("thermite_report_seconds", "Time to answer a rig's report.", ["status"]),
    "api:feed": Histogram("thermite_sync_seconds", "Time to answer with a page of a run's feed.", ["status"]),
}


class MetricsMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = self.get_response(request)
        seconds, status = time.perf_counter() - started, response.status_code
        # By the route's name. By path, a stranger could create any number of series.
        route = request.resolver_match.view_name if request.resolver_match else "other"
        REQUEST_SECONDS.labels(route, status).observe(seconds)
        if route in _OF_ONE_ROUTE:
            _OF_ONE_ROUTE[route].labels(status).observe(seconds)
        logger.debug(
            "%s %s %d", request.method, route, status, extra={"status": status, "seconds": round(seconds, 4)}
        )
        return response


class StoreCollector:
    """Reads neither events nor items, so a scrape costs the same at any size."""

    def collect(self) -> Iterator[Metric]:
        events = Ledger.objects.aggregate(
            stored=Sum("stored_through", default=0),
            unread=Sum(F("stored_through") - F("read_through"), default=0),
        )
        open_kinds = Ledger.objects.filter(closed_at=None).values_list("kinds", flat=True)
        yield GaugeMetricFamily("thermite_events", "Events stored.", events["stored"])
        yield GaugeMetricFamily(
            "thermite_catch_up_lag_events", "Events stored but not yet read into items.", events["unread"]
        )
        yield GaugeMetricFamily(
            "thermite_backfill_pending_ledgers",
            "Ledgers not yet read for every kind of item.",
            sum(not set(KINDS) <= set(kinds) for kinds in open_kinds),
        )
        yield GaugeMetricFamily(
            "thermite_commands_pending", "Commands that wait for a rig.", Command.objects.pending().count()
        )

        items = GaugeMetricFamily("thermite_items", "Items in a campaign's folder.", labels=["campaign"])
        for folder in Campaign.objects.filter(run_count__gt=0):
            items.add_metric([folder.name], folder.item_count)
        yield items

        seen = GaugeMetricFamily(
            "thermite_rig_last_seen_timestamp_seconds", "When a rig last reported or waited.", labels=["rig"]
        )
        for name, at in Rig.objects.enrolled().values_list("name", "last_seen_at"):
            if at:
                seen.add_metric([name], at.timestamp())
        yield seen
        yield GaugeMetricFamily("thermite_waiting_rigs", "Rigs that wait on this process.", len(waiting_room))

        failures = GaugeMetricFamily("thermite_job_failures", "A job's failures in a row.", labels=["job"])
        ran = GaugeMetricFamily("thermite_job_last_run_timestamp_seconds", "When it ran.", labels=["job"])
        for job in JobRun.objects.all():
            failures.add_metric([job.name], job.failures)
            ran.add_metric([job.name], job.last_run_at.timestamp())
        yield from (failures, ran)


class MetricsView(APIView):
    roles = (Role.READER,)
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple:
        # A scraper's Accept header leaves out JSON, which would turn a 401 into a 406.
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request) -> HttpResponse:
        # Not in the registry: that would query the database as soon as this module is imported.
        text = generate_latest(REGISTRY) + generate_latest(StoreCollector())
        return HttpResponse(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)
