"""When this browser last looked at an overview. A cookie holds it, so that looking writes nothing."""

import json
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Max, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from kb.engine.overview.since import Since
from kb.models import Campaign, Event, Item
from kb.protocol.times import parse_time, stamp

# Looks that are closer together are one visit, so that reloading or coming back from a link hides nothing.
PAUSE = timedelta(minutes=15)
KEPT_FOR = timedelta(days=365)


class Look(NamedTuple):
    at: datetime
    seq: int  # of the newest item then
    item: int  # the highest id of an item then
    event: int  # and of an event

    def since(self) -> Since:
        """A correction or a tag gives old items a new `seq`. They are news only if they have a new event."""
        changed = Item.objects.filter(pk__lte=self.item, seq__gt=self.seq)
        rows = list(changed.values_list("pk", "run__ledger", "events"))
        new_events = Event.objects.filter(pk__gt=self.event, ledger__in={ledger for _, ledger, _ in rows})
        first_new = dict(new_events.values_list("ledger").annotate(Min("number")))
        old = (pk for pk, ledger, events in rows if ledger not in first_new or events[-1] < first_new[ledger])
        return Since(seq=self.seq, only_corrected=frozenset(old))


class Visits:
    def __init__(self, request: HttpRequest, campaign: Campaign | None) -> None:
        self._request = request
        self._cookie = f"look-{request.user.pk}-{campaign.pk if campaign else 'all'}"
        self._now = Look(
            timezone.now(),
            Item.objects.aggregate(last=Max("seq", default=0))["last"],
            Item.objects.aggregate(last=Max("pk", default=0))["last"],
            Event.objects.aggregate(last=Max("pk", default=0))["last"],
        )
        # A page that refreshes itself may be unwatched all night.
        self._is_a_look = "Thermite-Refresh" not in request.headers
        looks = json.loads(request.get_signed_cookie(self._cookie, default="[]"))
        # A look whose `seq` is ahead of the store was made before a backup was restored, and is ignored.
        known = [Look(parse_time(at), seq, *ids) for at, seq, *ids in looks if seq <= self._now.seq]
        is_over = known and self._is_a_look and self._now.at - known[0].at > PAUSE
        self.last: Look | None = next(iter(known if is_over else known[1:]), None)

    def remember(self, response: HttpResponse) -> None:
        if self._is_a_look:
            response.set_signed_cookie(
                self._cookie,
                json.dumps([(stamp(look.at), *look[1:]) for look in (self._now, self.last) if look]),
                max_age=KEPT_FOR,
                path=self._request.path,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
