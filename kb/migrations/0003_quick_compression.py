from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

LONG_COLUMNS = [("kb_event", "data"), ("kb_item", "facts"), ("kb_item", "body")]


def compress_with_lz4(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Postgres's own method is several times slower to write and to read. Stored rows stay as they are."""
    if schema_editor.connection.vendor != "postgresql":
        return
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression'")
        [methods] = cursor.fetchone()
    if "lz4" in methods:  # a server can be built without it
        for table, column in LONG_COLUMNS:
            schema_editor.execute(f"ALTER TABLE {table} ALTER COLUMN {column} SET COMPRESSION lz4")


class Migration(migrations.Migration):
    dependencies = [("kb", "0002_search")]

    operations = [migrations.RunPython(compress_with_lz4, migrations.RunPython.noop)]
