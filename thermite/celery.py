"""The Celery application, for `thermite worker` and `thermite beat`."""

import os

import django
from celery import Celery, Task

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
django.setup()

from thermite import background  # noqa: E402 - needs the models loaded

app = Celery("thermite")
app.config_from_object("django.conf:settings", namespace="CELERY")


def _task(name: str) -> "Task[[], None]":
    """A job's task. It fails with the job's error, and is not retried: its next run is already scheduled."""

    @app.task(name=f"thermite.{name}", shared=False)
    def task() -> None:
        background.run_job(name)

    return task


tasks = {name: _task(name) for name in background.JOBS}

# A job expires when its next run is due, so a worker that was away comes back to no backlog.
app.conf.beat_schedule = {
    name: {"task": tasks[name].name, "schedule": job.every_seconds, "options": {"expires": job.every_seconds}}
    for name, job in background.JOBS.items()
}
