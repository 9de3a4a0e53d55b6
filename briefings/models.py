from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from kb.models import Campaign, Item, Rig
from kb.protocol.commands import COMMAND_KINDS


class Status(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    REJECTED = "rejected"
    FAILED = "failed"
    EXPIRED = "expired"


class CommandQuerySet(models.QuerySet["Command"]):
    """These go by the clock, so no answer depends on when the expiry job last ran."""

    def pending(self) -> "CommandQuerySet":
        return self.filter(status=Status.PENDING, expires_at__gt=timezone.now())

    def overdue(self) -> "CommandQuerySet":
        return self.filter(status=Status.PENDING, expires_at__lte=timezone.now())

    def assignments(self) -> "CommandQuerySet":
        """Assignments that were not refused, did not fail and did not expire, newest first."""
        standing = Q(status=Status.DELIVERED) | Q(status=Status.PENDING, expires_at__gt=timezone.now())
        return self.filter(standing, kind="assign_campaign").order_by("-issued_at", "-pk")

    def with_followed(self) -> "CommandQuerySet":
        """Each with `followed`: whether its run has been sent a later command."""
        later = Command.objects.filter(rig=OuterRef("rig"), run=OuterRef("run"), pk__gt=OuterRef("pk"))
        return self.annotate(followed=Exists(later))

    def without_payloads(self) -> "CommandQuerySet":
        return self.defer("signed")


class Command(models.Model):
    uid = models.CharField("id", max_length=40, unique=True)
    rig = models.ForeignKey(Rig, models.PROTECT, related_name="commands", db_index=False)
    kind = models.CharField(max_length=40, choices=[(kind, kind) for kind in COMMAND_KINDS])
    run = models.CharField(max_length=64)
    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="assignments", null=True, blank=True)
    issued_by = models.CharField(max_length=200)
    issued_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    cancelled = models.BooleanField(default=False, help_text="A cancelled command has expired early.")
    outcome = models.JSONField(null=True, blank=True)
    signed = models.JSONField(help_text="{envelope, signature}, as the rig receives it.")

    objects = CommandQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["rig", "run"], name="commands_of_a_run"),
            models.Index(fields=["status", "rig"], name="commands_by_status"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.run}"

    @property
    def payload(self) -> dict[str, Any]:
        return self.signed["envelope"]["payload"]

    @property
    def status_now(self) -> str:
        overdue = self.status == Status.PENDING and self.expires_at <= timezone.now()
        return Status.EXPIRED.value if overdue else self.status

    @property
    def lapsed(self) -> bool:
        """Whether it expired without being cancelled."""
        return self.status_now == Status.EXPIRED and not self.cancelled


class McpServer(models.Model):
    """Another knowledge base, which a campaign may name for its agents. Control never calls it."""

    name = models.CharField(max_length=64, unique=True)
    url = models.CharField("address", max_length=2000)
    header = models.CharField(max_length=100, blank=True, help_text="The name of its secret header.")
    sealed_secret = models.TextField(blank=True, editable=False)
    added_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "MCP server"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class AlertAddress(models.Model):
    """Where the owner is told of a new best, or of trouble."""

    name = models.CharField(max_length=64, unique=True)
    service = models.CharField(max_length=100)
    sealed_url = models.TextField(editable=False)
    kinds = models.JSONField(help_text="The kinds of alert that it gets.")
    silent_minutes = models.PositiveIntegerField(help_text="How long a run may record nothing.")
    added_at = models.DateTimeField(default=timezone.now)
    checked_through = models.BigIntegerField(help_text="The seq of the last change that was looked at.")
    checked_at = models.DateTimeField(null=True, blank=True)
    resumed_at = models.DateTimeField(
        null=True, blank=True, help_text="When control last came back from a stop."
    )

    class Meta:
        verbose_name_plural = "alert addresses"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Alert(models.Model):
    address = models.ForeignKey(AlertAddress, models.CASCADE, related_name="alerts", db_index=False)
    key = models.CharField(max_length=100, help_text="Names what happened, so that it is told once.")
    title = models.CharField(max_length=200)
    body = models.TextField()
    # The item's title is added only when the alert is sent, so that no copy outlives a redaction.
    item = models.ForeignKey(Item, models.PROTECT, related_name="+", null=True, blank=True, db_index=False)
    page = models.CharField(max_length=100, help_text="The path of the page that shows what happened.")
    raised_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(
        null=True, blank=True, db_index=True, help_text="Empty once sent or given up."
    )
    sent_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["address", "key"], name="each_alert_once")]

    def __str__(self) -> str:
        return self.title
