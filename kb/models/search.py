"""The search index and the items' vectors. Both are derived from items and can be made again."""

from django.db import models


class SearchSegment(models.Model):
    """The fields of `kb.engine.search.store.Listing`."""

    id = models.CharField(max_length=32, primary_key=True)
    version = models.CharField(max_length=100)
    documents = models.IntegerField()
    size = models.BigIntegerField()
    min_key = models.BigIntegerField()
    max_key = models.BigIntegerField()
    max_seq = models.BigIntegerField()
    removed = models.BinaryField()

    def __str__(self) -> str:
        return self.id


class SearchPart(models.Model):
    """A segment's blobs are rows of their own, so that masking a document never rewrites them."""

    segment = models.ForeignKey(SearchSegment, models.DO_NOTHING, related_name="parts", db_index=False)
    name = models.CharField(max_length=20)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["segment", "name"], name="one_part_of_a_name")]

    def __str__(self) -> str:
        return f"{self.name} of {self.segment_id}"


class VectorBlock(models.Model):
    """The vectors of a range of item ids. A block is replaced under a new random id, never changed."""

    id = models.CharField(max_length=32, primary_key=True)
    encoder = models.CharField(max_length=32, help_text="The fingerprint of the model's weights.")
    number = models.BigIntegerField()
    items = models.IntegerField()
    through = models.BigIntegerField(
        help_text="Every item up to this seq had its vector when this was written."
    )
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["encoder", "number"], name="one_block_of_a_number")]

    def __str__(self) -> str:
        return f"block {self.number}"
