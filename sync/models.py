from django.db import models

from kb.models import Run


class FeedCursor(models.Model):
    """What one `next` of a run's feed stands for: how far the run has read each folder.

    One number cannot say that, because a folder granted late is read from its start while the others go on.
    Losing these rows loses nothing: a cursor that control does not know starts from the beginning.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    number = models.BigIntegerField()
    follows = models.BigIntegerField(help_text="The `after` that it answered.")
    positions = models.JSONField(help_text="The last seq sent, for each right to read a folder.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_cursor_of_a_number")]

    def __str__(self) -> str:
        return str(self.number)


class JobRun(models.Model):
    """How a background job last went."""

    name = models.CharField(max_length=40, primary_key=True)
    last_run_at = models.DateTimeField()
    seconds = models.FloatField()
    failures = models.PositiveIntegerField(default=0, help_text="In a row. 0 when the last run worked.")
    last_failed_at = models.DateTimeField(null=True, blank=True)
    last_error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name
