import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def store_blobs_uncompressed(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Postgres would compress each blob as it is written, which costs more time than building it."""
    if schema_editor.connection.vendor == "postgresql":
        for table in ("kb_searchpart", "kb_vectorblock"):
            schema_editor.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    dependencies = [
        ("kb", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SearchSegment",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("version", models.CharField(max_length=100)),
                ("documents", models.IntegerField()),
                ("size", models.BigIntegerField()),
                ("min_key", models.BigIntegerField()),
                ("max_key", models.BigIntegerField()),
                ("max_seq", models.BigIntegerField()),
                ("removed", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="VectorBlock",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                (
                    "encoder",
                    models.CharField(help_text="The fingerprint of the model's weights.", max_length=32),
                ),
                ("number", models.BigIntegerField()),
                ("items", models.IntegerField()),
                (
                    "through",
                    models.BigIntegerField(
                        help_text="Every item up to this seq had its vector when this was written."
                    ),
                ),
                ("data", models.BinaryField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("encoder", "number"), name="one_block_of_a_number")
                ],
            },
        ),
        migrations.CreateModel(
            name="SearchPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=20)),
                ("data", models.BinaryField()),
                (
                    "segment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="parts",
                        to="kb.searchsegment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("segment", "name"), name="one_part_of_a_name")
                ],
            },
        ),
        migrations.RunPython(store_blobs_uncompressed, migrations.RunPython.noop),
    ]
