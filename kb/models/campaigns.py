import json
import zlib
from typing import Any

from django.db import models
from django.utils import timezone

from kb.protocol.errors import NotFound
from kb.protocol.names import MODES, is_name, spoken
from kb.protocol.tags import Guide

MODE_CHOICES = [(mode, spoken(mode)) for mode in MODES]


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def listed(self) -> "CampaignQuerySet":
        """Those for lists and pickers."""
        return self.filter(archived_at=None)

    def guides(self) -> dict[str, Guide]:
        """By name, of those that have one."""
        return dict(self.exclude(guide_checksum=0).values_list("name", "stored_guide__data"))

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
    guide_checksum = models.BigIntegerField(default=0, help_text="Changes with its guide. 0 with none.")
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

    @property
    def guide(self) -> Guide:
        return Campaign.objects.filter(pk=self.pk).guides().get(self.name, {})

    def change_guide(self, **parts: Any) -> None:
        """An empty part is taken away. The caller holds the `SeqCounter`."""
        guide = {name: part for name, part in {**self.guide, **parts}.items() if part not in (None, [])}
        StoredGuide.objects.update_or_create(campaign=self, defaults={"data": guide})
        self.guide_checksum = zlib.crc32(json.dumps(guide, sort_keys=True).encode()) + 1 if guide else 0
        self.save(update_fields=["guide_checksum"])

    def newest_version(self) -> "CampaignVersion | None":
        return self.versions.order_by("-version").first()


class StoredGuide(models.Model):
    """Apart from its campaign, which is loaded with every item."""

    campaign = models.OneToOneField(Campaign, models.PROTECT, related_name="stored_guide")
    data = models.JSONField(help_text="A `kb.protocol.tags.Guide`.")

    def __str__(self) -> str:
        return f"guide of {self.campaign}"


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
