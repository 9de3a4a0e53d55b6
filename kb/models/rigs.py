from datetime import timedelta

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from kb.models.campaigns import Campaign
from kb.models.records import ReadOnlyModel, ReadOnlyQuerySet
from kb.protocol.errors import NotFound
from kb.protocol.names import KINDS, is_name, is_rig_name
from kb.protocol.signing import fingerprint

IMPORT_RIG = "imported"
CORRECTIONS = "(corrections)"  # the ledger of the owner's corrections: no campaign can have this name
# A report and a waiting request each note that the rig was seen, every 30 seconds.
AWAY_AFTER = timedelta(minutes=2)
# A log never says that its loop has ended. It is running from its second import until it stops growing.
ONE_IMPORT = timedelta(minutes=1)
STILL_AFTER = timedelta(minutes=30)


class RigQuerySet(models.QuerySet["Rig"]):
    def enrolled(self) -> "RigQuerySet":
        """Machines, without those that were removed or the rig that stands for control's own imports."""
        return self.filter(removed_at=None).exclude(name=IMPORT_RIG)

    def away(self) -> "RigQuerySet":
        return self.enrolled().exclude(last_seen_at__gte=timezone.now() - AWAY_AFTER)

    def require(self, name: str) -> "Rig":
        if is_rig_name(name) and (rig := self.filter(name=name).first()):
            return rig
        raise NotFound(f"no rig {name}")


class Rig(models.Model):
    name = models.CharField(max_length=40, unique=True)
    public_key = models.TextField(blank=True, help_text="Pinned at its first report.")
    offered_key = models.TextField(blank=True, help_text="A changed key that waits for the owner.")
    enrolled_at = models.DateTimeField(default=timezone.now)
    last_seen_at = models.DateTimeField(null=True, blank=True)
    fetches_corrections = models.BooleanField(default=False, editable=False)
    removed_at = models.DateTimeField(null=True, blank=True, help_text="What it reported stays.")

    objects = RigQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        permissions = [("accept_rig_key", "Can accept a rig's new key")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_away(self) -> bool:
        return self.last_seen_at is None or timezone.now() - self.last_seen_at > AWAY_AFTER

    @property
    def fingerprint(self) -> str | None:
        return fingerprint(self.public_key) if self.public_key else None

    @property
    def offered_fingerprint(self) -> str | None:
        return fingerprint(self.offered_key) if self.offered_key else None

    def current_ledger(self) -> "Ledger | None":
        return self.ledgers.filter(closed_at=None).order_by("-pk").first()


def every_kind() -> list[str]:
    return list(KINDS)


class LedgerQuerySet(models.QuerySet["Ledger"]):
    def behind(self) -> "LedgerQuerySet":
        return self.filter(read_through__lt=F("stored_through"))


class Ledger(models.Model):
    """A rig's stream of events between two full resets, or control's own for one campaign's imports."""

    rig = models.ForeignKey(Rig, models.PROTECT, related_name="ledgers")
    name = models.CharField(max_length=200, help_text="The rig's ledger_id.")
    own = models.BooleanField(default=False, help_text="Control wrote it, so its runs are filed as they say.")
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    stored_through = models.BigIntegerField(default=0, help_text="The last event stored.")
    read_through = models.BigIntegerField(default=0, help_text="The last event read into items.")
    kinds = models.JSONField(default=every_kind, help_text="The kinds of item that it was read for.")
    backfilled_through = models.BigIntegerField(
        default=0, help_text="The last event read for the other kinds."
    )
    erased = models.JSONField(
        default=list, blank=True, help_text="Fingerprints of text that must not return."
    )

    objects = LedgerQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rig", "name"], name="one_ledger_of_a_name"),
            models.UniqueConstraint(
                fields=["rig"], condition=Q(closed_at=None, own=False), name="one_open_ledger"
            ),
            models.CheckConstraint(
                condition=Q(read_through__lte=F("stored_through")), name="read_only_what_is_stored"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.rig}/{self.name}"


class EventQuerySet(ReadOnlyQuerySet["Event"]):
    def in_own_ledger(self, name: str) -> "EventQuerySet":
        # Given a join instead, SQLite reads every event of the store.
        return self.filter(
            ledger=models.Subquery(Ledger.objects.filter(own=True, name=name).values("pk")[:1])
        )


class Event(ReadOnlyModel):
    """An event as it was reported, well formed or not. Everything else is derived from these."""

    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="events", db_index=False)
    number = models.BigIntegerField(help_text="Its id in the ledger.")
    kind = models.CharField(max_length=80)
    run = models.CharField(max_length=64, null=True, blank=True)
    data = models.JSONField()

    objects = EventQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ledger", "number"], name="each_event_once")]
        indexes = [
            models.Index(fields=["ledger", "run", "kind", "number"], name="events_of_a_run"),
            models.Index(fields=["id"], condition=Q(kind="redaction_applied"), name="erasures_by_rigs"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} #{self.number}"


class RunQuerySet(models.QuerySet["Run"]):
    def with_origin(self) -> "RunQuerySet":
        return self.select_related("campaign", "ledger__rig")

    def require(self, *, rig: str, run: str) -> "Run":
        """The rig's newest run of that name."""
        valid = is_rig_name(rig) and is_name(run)
        if valid and (
            found := self.with_origin().filter(ledger__rig__name=rig, name=run).order_by("pk").last()
        ):
            return found
        raise NotFound(f"no run {run} on rig {rig}")


class Run(models.Model):
    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="runs", db_index=False)
    name = models.CharField(max_length=64, db_index=True)
    campaign = models.ForeignKey(
        Campaign, models.PROTECT, related_name="runs", null=True, blank=True, help_text="Its folder, if any."
    )
    named_campaign = models.CharField(max_length=64, help_text="The campaign that its own event names.")
    assignment = models.CharField(max_length=40, blank=True, help_text="The command that filed it, if any.")
    mode = models.CharField(max_length=40)
    status = models.CharField(max_length=40, default="running")
    since = models.BigIntegerField(help_text="The number of its run_created event.")
    started_at = models.DateTimeField()
    active_at = models.DateTimeField(null=True, blank=True, help_text="When it last recorded anything.")
    corrected = models.BooleanField(
        default=False, help_text="Whether the owner has made any correction in it."
    )
    retracted = models.JSONField(null=True, blank=True, help_text="{why, by, at}")

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["ledger", "name"], name="one_run_of_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def origin(self) -> tuple[str, str, str]:
        """How its items name it."""
        return self.ledger.rig.name, self.ledger.name, self.name

    @property
    def state(self) -> str:
        """Its `status`, unless control knows better: retracted, imported, reset, removed or away."""
        if self.retracted:
            return "retracted"
        if self.ledger.own:
            return "running" if self._is_growing else "imported"
        if self.status == "closed":
            return "closed"
        if self.ledger.closed_at:
            return "reset"
        return "removed" if self.ledger.rig.removed_at else "away" if self.ledger.rig.is_away else self.status

    @property
    def _is_growing(self) -> bool:
        last = self.active_at or self.started_at
        return last - self.started_at > ONE_IMPORT and timezone.now() - last < STILL_AFTER
