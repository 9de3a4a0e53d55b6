from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

from kb.search import index, verify_index
from sync import catchup
from sync.models import JobRun
from tests.cast import created, note
from thermite import background
from thermite.celery import app

pytestmark = pytest.mark.django_db(transaction=True)


def test_beat_sends_each_job_as_a_task_of_its_own_name():
    for name in background.JOBS:
        assert app.tasks[app.conf.beat_schedule[name]["task"]].name == f"thermite.{name}"
        assert app.tasks[f"thermite.{name}"].apply().successful()

    assert dict(JobRun.objects.values_list("name", "failures")) == dict.fromkeys(background.JOBS, 0)


def test_a_failing_job_fails_its_task_and_is_noted_until_it_works_again(rig, monkeypatch, caplog):
    task = app.tasks["thermite.catch_up"]
    with monkeypatch.context() as broken:
        broken.setattr(catchup, "derive_together", lambda **batch: 1 / 0)
        rig.report(created("r", "c"))

        assert isinstance(task.apply().result, ZeroDivisionError)
        assert background.run_once("catch_up") is False
    assert "background job failed" in caplog.text
    assert JobRun.objects.get().failures == 2

    assert task.apply().successful()
    noted = JobRun.objects.get()
    assert (noted.failures, noted.last_error) == (0, "ZeroDivisionError: division by zero")
    assert noted.last_failed_at < noted.last_run_at


def test_a_job_that_works_is_noted_once_a_minute():
    background.run_job("expire_commands")
    first = JobRun.objects.get().last_run_at
    background.run_job("expire_commands")

    assert JobRun.objects.get().last_run_at == first


def test_reports_leave_merging_to_the_job(rig):
    rig.report(created("r", "c"))
    for number in range(1, 6):
        rig.report(note("r", number, "small"))
    assert len(index.store.listings()) == 6

    background.run_job("merge_segments")

    assert (len(index.store.listings()), list(verify_index())) == (1, [])


def test_celery_chooses_the_version_of_redis_that_it_works_with():
    needed = {one.name: one.extras for one in map(Requirement, requires("thermite-kb"))}

    assert needed["celery"] == {"redis"}
    assert "redis" not in needed
