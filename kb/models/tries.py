from django.db import models

from kb.models.items import Item
from kb.models.records import ReadOnlyModel, ReadOnlyQuerySet
from kb.models.rigs import Run
from kb.protocol.events import MAX_REF
from kb.protocol.names import OUTCOMES
from kb.protocol.tags import ROLES


class StoredTry(ReadOnlyModel):
    """A `kb.protocol.tries.Try`, so that no process derives it again. Only `try_store` writes these."""

    item = models.OneToOneField(
        Item,
        models.PROTECT,
        primary_key=True,
        related_name="+",
        help_text="Its experiment, or else its attempt.",
    )
    run = models.ForeignKey(Run, models.PROTECT, related_name="tries", db_index=False)
    link = models.CharField(max_length=MAX_REF)
    seq = models.BigIntegerField(db_index=True, help_text="The newest seq when it was derived.")
    version = models.PositiveSmallIntegerField(help_text="Of the derivation.")
    role = models.CharField(max_length=20, choices=[(role, role) for role in ROLES])
    outcome = models.CharField(
        max_length=20, choices=[(name, name) for name in OUTCOMES], null=True, blank=True
    )
    delta = models.FloatField(null=True, blank=True)
    record = models.JSONField()

    objects = ReadOnlyQuerySet.as_manager()

    class Meta:
        verbose_name, verbose_name_plural = "try", "tries"
        constraints = [models.UniqueConstraint(fields=["run", "link"], name="one_try_of_a_link")]

    def __str__(self) -> str:
        return self.record["title"]
