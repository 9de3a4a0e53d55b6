"""Whatever happens in whatever order, a follower ends with exactly what its campaign may read."""

import contextlib
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from grants.granting import grant, revoke
from grants.models import AuditEntry
from kb.models import Campaign, Item, Run
from sync import catchup, corrections, feed, verify
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import ReportingRig, event, note
from tests.sync.follower import Follower

OTHERS = ["one", "two"]
FOLDERS = ["home", *OTHERS]


def digest(run, text):
    return event("research_digest", run, report=text)


class Feed(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        self.writer, self.reader = ReportingRig("writer"), ReportingRig("reader")
        for folder in FOLDERS:
            self.writer.start(folder, folder)
        self.follower = Follower(self.reader, self.reader.start("mine", "home"))
        import_log(
            ImportRequest(
                name="log.tsv", content=b"loss\tstatus\tidea\n3\tkeep\tstart\n", campaign="home", actor="test"
            )
        )
        self.readable = {"home"}
        self.numbers = itertools.count(1)

    @rule(folder=st.sampled_from(FOLDERS), count=st.integers(1, 4))
    def new_items(self, folder, count):
        self.writer.report(*[note(folder, next(self.numbers), "new") for _ in range(count)])

    @rule(folder=st.sampled_from(FOLDERS))
    def changed_item(self, folder):
        self.writer.report(digest(folder, f"digest {next(self.numbers)}"))

    @rule()
    def own_item(self):
        self.reader.report(note("mine", next(self.numbers), "own"))

    @rule(folder=st.sampled_from(OTHERS))
    def grant_or_revoke(self, folder):
        (revoke if folder in self.readable else grant)(campaign="home", reads=folder, actor="test")
        self.readable ^= {folder}

    @rule(place=st.integers(0, 100), how=st.sampled_from(["retract", "reinstate", "redact", "run"]))
    def correction(self, place, how):
        items = list(Item.objects.with_origin().order_by("pk"))
        item, said = items[place % len(items)], {"why": "a test", "actor": "test"}
        if how == "run":
            (corrections.reinstate_run if item.run.retracted else corrections.retract_run)(
                run=item.run, **said
            )
        elif how == "redact":
            corrections.redact(pk=item.pk, **said)
        elif not item.run.retracted:
            getattr(corrections, how)(ids=[item.pk], **said)

    @rule(to=st.sampled_from(FOLDERS))
    def move(self, to):
        corrections.move_run(run=Run.objects.get(name="log.tsv"), to=to, actor="test")

    @rule()
    def writer_resets(self):
        self.writer.reset()
        for folder in FOLDERS:
            self.writer.start(folder, folder)

    @rule()
    def reader_resets(self):
        self.reader.reset()
        self.follower = Follower(self.reader, self.reader.start("mine", "home"))

    @rule(fate=st.sampled_from(["arrives", "arrives", "is lost", "is applied but its cursor is lost"]))
    def one_page(self, fate):
        page = self.follower.fetch()
        left_out = self.readable - set(page["folders"])  # for one page, after a move
        assert set(page["folders"]) <= self.readable
        assert not left_out or (
            page["more"] and Campaign.objects.filter(name__in=left_out, departures=0).count() == 0
        )
        assert {item["campaign"] for item in page["items"]} <= self.readable
        assert not Item.objects.filter(
            pk__in=[item["id"] for item in page["items"]], run=self.follower.run
        ).exists()
        if fate != "is lost":
            self.follower.apply(page)
        if fate == "arrives":
            self.follower.cursor = page["next"]

    @rule()
    def whole_sync(self):
        self.follower.sync()
        assert self.follower.holds_exactly(self.readable)

    def teardown(self):
        try:
            self.whole_sync()
            assert list(verify.differences()) == []
        finally:
            transaction.set_rollback(True)
            self.transaction.__exit__(None, None, None)


@pytest.mark.django_db
def test_with_reports_grants_revokes_corrections_resets_and_lost_pages(monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 3)
    monkeypatch.setattr(verify, "snapshot", contextlib.nullcontext)  # each example is one transaction

    examples = 20 if connection.vendor == "sqlite" else 6  # each takes longer on Postgres
    run_state_machine_as_test(Feed, settings=settings(max_examples=examples, stateful_step_count=30))


@pytest.mark.django_db(transaction=True)
def test_with_reports_arriving_in_parallel(monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 7)
    # Without the queue of one process's threads, as between processes: only the database keeps the order.
    monkeypatch.setattr(catchup, "writers_turn", contextlib.nullcontext)
    writers = {ReportingRig(f"writer-{number}"): FOLDERS[number % 3] for number in range(6)}
    for rig, folder in writers.items():
        rig.start("run", folder)
    reader = ReportingRig("reader")
    follower = Follower(reader, reader.start("mine", "home"))
    readable, chance = {"home"}, random.Random(1)

    def write(rig):
        try:
            for number in range(1, 21):
                rig.report(note("run", number, "new"), digest("run", f"digest {number}"))
        finally:
            connection.close()

    with ThreadPoolExecutor(len(writers)) as pool:
        writing = [pool.submit(write, rig) for rig in writers]
        while not all(one.done() for one in writing):
            if chance.random() < 0.1:
                (revoke if "two" in readable else grant)(campaign="home", reads="two", actor="test")
                readable ^= {"two"}
            assert {item["campaign"] for item in follower.step()["items"]} <= readable
        for one in writing:
            one.result()
    follower.sync()

    assert Item.objects.filter(kind="note").count() == 6 * 20
    assert not AuditEntry.objects.filter(action="kb_failed").exists()
    assert follower.holds_exactly(readable)
