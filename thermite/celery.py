"""The Celery application, for `thermite worker` and `thermite beat`."""

import os

import django
from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "thermite.settings")
django.setup()

from thermite.background import JOBS, run_once  # noqa: E402 - needs the models loaded

app = Celery("thermite")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="thermite.run_job")
def run_job(name: str) -> None:
    run_once(name)


# A job expires when its next run is due, so a worker that was away comes back to no backlog.
app.conf.beat_schedule = {
    name: {
        "task": run_job.name,
        "args": [name],
        "schedule": job.every_seconds,
        "options": {"expires": job.every_seconds},
    }
    for name, job in JOBS.items()
}
