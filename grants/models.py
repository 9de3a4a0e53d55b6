from typing import Any

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from kb.models import Campaign, Rig
from kb.models.records import Record, RecordQuerySet
from kb.protocol.times import stamp


class Grant(models.Model):
    """Lets one campaign's agents read another campaign's folder. Grants are not transitive."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="grants_held", db_index=False)
    reads = models.ForeignKey(Campaign, models.PROTECT, related_name="grants_given")
    granted_by = models.CharField(max_length=200)
    granted_at = models.DateTimeField(default=timezone.now)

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
    RIG = "rig"


class Token(models.Model):
    """A bearer token, of which only the hash is kept."""

    role = models.CharField(max_length=20, choices=Role)
    name = models.CharField(max_length=80)
    rig = models.ForeignKey(Rig, models.PROTECT, related_name="tokens", null=True, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(role="rig", rig__isnull=False) | (~Q(role="rig") & Q(rig__isnull=True)),
                name="only_rig_tokens_name_a_rig",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.role})"


class AuditQuerySet(RecordQuerySet["AuditEntry"]):
    pass


class AuditEntry(Record):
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
