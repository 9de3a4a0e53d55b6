"""Makes a store ready to serve. It is safe to repeat, and for several processes to do at once."""

import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from filelock import FileLock

from kb.protocol.errors import Refusal
from kb.protocol.text import one_line


def load_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
    django.setup()


def prepare_store() -> str | None:
    """Migrate, and make what is missing of the keys and the owner. Returns the password of a new owner."""
    load_django()
    from briefings import keys
    from grants import owner
    from kb.search import refresh_index

    try:
        # Connect once without the pool, which would wait out its timeout and then hide the cause.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        raise Refusal(f"cannot open the database: {one_line(str(error))}") from error
    with FileLock(settings.THERMITE_CONTROL_DIR / "start.lock"):
        try:
            call_command("migrate", interactive=False, verbosity=0)
            keys.signer()
            keys.sealer()
            owner.ensure_token()
            refresh_index()
            return owner.ensure_account()
        except DatabaseError as error:
            raise Refusal(f"cannot prepare the database: {one_line(str(error))}") from error
        finally:
            connection.close()
