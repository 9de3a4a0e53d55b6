"""`thermite worker`, `beat` and `manage`."""

from typing import Annotated

import typer

from kb.protocol.errors import Refusal
from thermite.home import control_dir

app = typer.Typer()

# How the names of the management commands that work on a store begin.
_NEED_A_STORE = ("kb_", "axes_", "changepassword", "createsuperuser", "clearsessions", "dumpdata", "dbshell")


@app.command()
def worker(concurrency: Annotated[int, typer.Option(min=1, help="How many jobs run at once.")] = 4) -> None:
    """Run a Celery worker for the background jobs. It needs REDIS_URL."""
    # Threads, not forks: they share one embedding model, and no child outlives a killed worker.
    _celery(
        "worker", "--pool=threads", f"--concurrency={concurrency}", "--without-gossip", "--without-mingle"
    )


@app.command()
def beat() -> None:
    """Run Celery's scheduler, which sends the workers their jobs. Run one. It needs REDIS_URL."""
    _celery("beat", f"--schedule={control_dir() / 'beat-schedule'}")


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False
)
def manage(context: typer.Context) -> None:
    """Run a Django management command, such as `kb_verify` or `changepassword owner`."""
    from django.core.management import execute_from_command_line

    from thermite.startup import load_django, load_store, refusing_database_errors

    if context.args and context.args[0].startswith(_NEED_A_STORE) and not {"-h", "--help"} & {*context.args}:
        load_store()
    else:
        load_django()
    with refusing_database_errors("the database failed"):
        execute_from_command_line(["thermite manage", *context.args])


def _celery(*arguments: str) -> None:
    from django.conf import settings

    from thermite.startup import load_django, prepare_store

    load_django()
    if not settings.CELERY_BROKER_URL:
        raise Refusal("set REDIS_URL: without a broker, `thermite serve` does the background work itself")
    prepare_store()

    from thermite.celery import app as celery

    celery.start(["--quiet", *arguments])
