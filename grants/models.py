from datetime import datetime
from typing import Any, Literal

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from kb.access import Access
from kb.models import Campaign, Rig
from kb.models.records import ReadOnlyModel, ReadOnlyQuerySet
from kb.protocol.times import stamp


class GrantQuerySet(models.QuerySet["Grant"]):
    def readable_by(self, campaign: str) -> list[str]:
        """The folders that a campaign's agents may read, its own first."""
        return [campaign, *sorted(self.filter(campaign__name=campaign).values_list("reads__name", flat=True))]


class Grant(models.Model):
    """Lets one campaign's agents read another campaign's folder. Grants are not transitive."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="grants_held", db_index=False)
    reads = models.ForeignKey(Campaign, models.PROTECT, related_name="grants_given")
    granted_by = models.CharField(max_length=200)
    granted_at = models.DateTimeField(default=timezone.now)

    objects = GrantQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "reads"], name="each_grant_once"),
            models.CheckConstraint(condition=~Q(campaign=F("reads")), name="no_grant_of_own_folder"),
        ]

    def __str__(self) -> str:
        return f"{self.campaign} reads {self.reads}"


class Role(models.TextChoices):
    OWNER = "owner"
    OPERATOR = "operator"
    AGENT = "agent"
    READER = "reader"
    LOOP = "loop"
    VIEWER = "viewer"
    RIG = "rig"


_ACTORS = {"owner": "owner:{way}", "operator": "owner:operator", "agent": "agent:mcp"}


class Token(models.Model):
    """A bearer token, of which only the hash is kept."""

    role = models.CharField(max_length=20, choices=Role)
    name = models.CharField(max_length=80)
    rig = models.ForeignKey(Rig, models.PROTECT, related_name="tokens", null=True, blank=True)
    campaign = models.ForeignKey(
        Campaign, models.PROTECT, related_name="tokens", null=True, blank=True, help_text="A loop's own."
    )
    campaigns = models.JSONField(null=True, blank=True, help_text="The folders that a viewer reads, or all.")
    prefix = models.CharField(max_length=12, blank=True, help_text="How it starts, to know it by.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField("last used", null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(role="rig", rig__isnull=False) | (~Q(role="rig") & Q(rig__isnull=True)),
                name="only_rig_tokens_name_a_rig",
            ),
            models.CheckConstraint(
                condition=Q(role="loop", campaign__isnull=False) | (~Q(role="loop") & Q(campaign=None)),
                name="only_loop_tokens_name_a_campaign",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.role})"

    @property
    def last_use(self) -> datetime | None:
        """A rig's is when it was last seen."""
        return self.rig.last_seen_at if self.rig else self.used_at

    def access(self, way: Literal["api", "mcp"]) -> Access:
        """What its holder may read now, coming in this way."""
        actor = _ACTORS.get(self.role, "{role}:{name}").format(role=self.role, name=self.name, way=way)
        if self.campaign:
            own = self.campaign.name
            return Access(self.role, actor, Grant.objects.readable_by(own), campaign=own, loop=self.pk)
        return Access(self.role, actor, self.campaigns)


class Colleague(models.Model):
    """A sign-in that may look at some folders and change nothing."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="colleague")
    folders = models.JSONField(null=True, blank=True, help_text="The campaigns' names, or null for all.")

    def __str__(self) -> str:
        return self.user.username


class SentForm(models.Model):
    """A form that was acted on, so that a double click or a reload does not act again."""

    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest


class AuditQuerySet(ReadOnlyQuerySet["AuditEntry"]):
    pass


class AuditEntry(ReadOnlyModel):
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=60)
    details = models.JSONField(default=dict)

    objects = AuditQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "audit log"
        indexes = [models.Index(fields=["action", "id"], name="audit_by_action")]

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"

    def as_json(self) -> dict[str, Any]:
        return {"at": stamp(self.at), "actor": self.actor, "action": self.action, "details": self.details}
