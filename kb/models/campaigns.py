from typing import Any

from django.db import models
from django.utils import timezone

from kb.protocol.errors import NotFound
from kb.protocol.names import MODES, is_name, spoken

MODE_CHOICES = [(mode, spoken(mode)) for mode in MODES]


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def listed(self) -> "CampaignQuerySet":
        """Those for lists and pickers."""
        return self.filter(archived_at=None)

    def named(self, name: str) -> "Campaign | None":
        return self.filter(name=name).first() if is_name(name) else None

    def require(self, name: str) -> "Campaign":
        if campaign := self.named(name):
            return campaign
        raise NotFound(f"no campaign {name}")


class Campaign(models.Model):
    """A campaign that control knows, and its folder. Catch-up keeps the folder's fields."""

    name = models.CharField(max_length=64, unique=True)
    mode = models.CharField(max_length=20, choices=MODE_CHOICES, null=True, blank=True)

    run_count = models.PositiveIntegerField(
        "runs", default=0, help_text="It has a folder from its first run."
    )
    counts = models.JSONField(default=dict, help_text="The items of each kind.")
    journal = models.PositiveBigIntegerField(default=0, help_text="Field notes, but for the kind note.")
    seq = models.BigIntegerField(default=0, help_text="The seq of its newest change.")
    updated_at = models.DateTimeField(null=True, blank=True)
    aliases = models.JSONField(
        default=list, blank=True, help_text="Lists of names that each mean one setting."
    )
    archived_at = models.DateTimeField(null=True, blank=True)
    departures = models.PositiveIntegerField(
        default=0, help_text="How many runs were moved out. After each, rigs read the folder anew."
    )
    secrets_screened = models.PositiveBigIntegerField(
        default=0, help_text="Its items that had a secret removed."
    )

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def item_count(self) -> int:
        return sum(self.counts.values())

    def newest_version(self) -> "CampaignVersion | None":
        return self.versions.order_by("-version").first()


class CampaignVersion(models.Model):
    """A campaign as the owner saved it."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="versions")
    version = models.PositiveIntegerField()
    mode = models.CharField(max_length=20, choices=MODE_CHOICES)
    goal = models.TextField(blank=True)
    mcp_servers = models.JSONField("MCP servers", default=list, blank=True, help_text="[{name, agents}]")
    saved_by = models.CharField(max_length=200)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "version"], name="one_of_each_version")]

    def __str__(self) -> str:
        return f"{self.campaign}, version {self.version}"

    def contract(self) -> dict[str, Any]:
        contract = {"campaign": self.campaign.name, "version": self.version, "mode": self.mode}
        extras = {"goal": self.goal, "mcp_servers": self.mcp_servers}
        return contract | {name: value for name, value in extras.items() if value}
