"""Makes a store ready to serve. It is safe to repeat, and for several processes to do at once."""

import contextlib
import os
from collections.abc import Iterator

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from thermite.home import control_dir


def load_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Refusal(one_line(str(error))) from error


def load_store() -> None:
    """Loads Django for a command that needs a store, and so must not begin one in a mistyped place."""
    is_named = os.environ.get("DATABASE_URL", "").strip() or os.environ.get("DATABASE_URL_FILE")
    # Loading the settings would make the folder.
    if is_named or (control_dir() / "control.sqlite3").exists():
        load_django()
        require_database()
        with refusing_database_errors("cannot read the database"):
            if "django_migrations" in connection.introspection.table_names():
                return
    if is_named:
        raise Refusal("there is no store in that database: set DATABASE_URL as it is for the server")
    raise Refusal(
        f"there is no store in {control_dir()}: "
        "set THERMITE_CONTROL_DIR and DATABASE_URL as they are for the server"
    )


def prepare_store() -> str | None:
    """Migrate, and make what is missing of the keys and the owner. Returns the password of a new owner."""
    load_django()
    from briefings import keys
    from grants import owner
    from kb import try_store
    from kb.search import refresh_index

    require_database()
    with (
        start_lock(),
        refusing_database_errors("cannot prepare the database"),
        contextlib.closing(connection),
    ):
        loader = MigrationLoader(connection)
        require_known(set(loader.applied_migrations), loader=loader, holder="the database")
        call_command("migrate", interactive=False, verbosity=0)
        keys.signer()
        keys.sealer()
        owner.ensure_token()
        refresh_index()
        try_store.rebuild_if_outdated()
        return owner.ensure_account()


def require_database() -> None:
    # Connects once without the pool, which would wait out its timeout and then hide the cause.
    with refusing_database_errors("cannot open the database"), connection.wrap_database_errors:
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]


def require_known(migrations: set[tuple[str, str]], *, loader: MigrationLoader, holder: str) -> None:
    """Refuse data in the shape of a later release, which this one could damage."""
    squashed = {old for migration in loader.replacements.values() for old in migration.replaces}
    unknown = migrations - set(loader.disk_migrations) - squashed
    if later := sorted(f"{app}.{name}" for app, name in unknown if app in loader.migrated_apps):
        raise Refusal(f"{holder} is from a later release (it has migration {later[0]}): upgrade Thermite")


def start_lock() -> FileLock:
    return FileLock(settings.THERMITE_CONTROL_DIR / "start.lock")


@contextlib.contextmanager
def refusing_database_errors(what: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Refusal(f"{what}: {one_line(str(error))}") from error
