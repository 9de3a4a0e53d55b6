import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from briefings.commands import issue_command
from grants.models import AuditEntry
from kb import item_store
from kb.journal import well_formed
from kb.models import Campaign, Item, Ledger
from kb.protocol.items import read_all
from sync import catchup, ingest
from tests import cast, example
from tests.cast import created, event, item, note
from tests.sync.imports.logs import table


def test_an_unchanged_event_keeps_the_items_seq(rig, example_run):
    before = dict(Item.objects.values_list("pk", "seq"))
    repeated = [raw for raw in example.events() if raw["id"] in (1, 3, 7, 9, 10, 11, 13, 22, 30, 33, 34)]

    rig.report(*[raw | {"at": "2026-11-01T00:00:00.000Z"} for raw in repeated])

    assert dict(Item.objects.values_list("pk", "seq")) == before


def test_a_changed_item_keeps_its_id_and_moves_to_the_end(rig, owner, example_run):
    attempt, newest = item("attempt", "a-11110003"), Item.objects.latest("seq").seq

    rig.report(event("verdict", "a-11110003", actor="judge", verdict="invalidated"))

    changed = owner.get("/v1/kb/items", {"after": newest}).json()["items"]
    assert [(one["ref"], one["outcome"]) for one in changed] == [
        ("a-11110003", "unclear"),
        ("x-0001", "unclear"),
    ]
    assert changed[0]["id"] == attempt.pk
    history = owner.get(f"/v1/kb/items/{attempt.pk}").json()["history"]
    assert [change["kind"] for change in history] == ["attempt_recorded", "verdict", "verdict"]


def test_a_failure_is_logged_audited_and_healed_by_the_next_read(rig, owner, monkeypatch, caplog):
    with monkeypatch.context() as broken:
        broken.setattr(item_store.index, "add", lambda documents, **how: 1 / 0)
        assert rig.report(created("r", "c"), note("r", 1, "kept")) == {"added": 2}
        assert owner.get("/v1/kb/search").json()["items"] == []

    assert "knowledge base catch-up failed" in caplog.text
    assert AuditEntry.objects.filter(action="kb_failed").count() == 1
    assert [found["title"] for found in owner.get("/v1/kb/search", {"q": "kept"}).json()["items"]] == ["kept"]
    assert Campaign.objects.get().run_count == 1


def test_a_reader_passes_a_report_that_is_arriving_and_reads_one_that_was_left(rig, owner, monkeypatch):
    monkeypatch.setattr(ingest, "catch_up", lambda: None)  # as if its process had died once it was stored
    rig.report(created("r", "c"), note("r", 1, "kept"))

    monkeypatch.setattr(catchup, "_ANSWERING", timedelta(hours=1))
    assert owner.get("/v1/kb/search", {"q": "kept"}).json()["items"] == []
    monkeypatch.setattr(catchup, "_ANSWERING", timedelta(0))
    assert len(owner.get("/v1/kb/search", {"q": "kept"}).json()["items"]) == 1


def test_one_failing_ledger_holds_up_no_other(rig, other_rig, monkeypatch):
    derive = catchup.derive_together
    monkeypatch.setattr(
        catchup,
        "derive_together",
        lambda **batch: 1 / 0 if batch["batches"][0].ledger.rig.name == "rig-c" else derive(**batch),
    )

    rig.report(created("r", "c"))
    other_rig.report(created("s", "c"))

    assert list(Item.objects.values_list("ref", flat=True)) == ["s"]


def test_with_nothing_to_read_it_is_one_query(example_run, django_assert_num_queries):
    with django_assert_num_queries(1):
        catchup.catch_up()


runs, attempts, experiments = (
    st.sampled_from(names) for names in (["r", "s"], ["a-1", "a-2"], ["x-1", "x-2"])
)
words = st.sampled_from(["one", "two"])
any_event = st.one_of(
    st.builds(created, runs, st.just("c")),
    st.builds(note, runs, st.integers(1, 2), words, st.sampled_from(["lesson", "note"])),
    st.builds(event, st.just("attempt_recorded"), attempts, run=runs, lane=words, hypothesis=words),
    st.builds(
        event,
        st.just("verdict"),
        attempts,
        run=st.none() | runs,
        verdict=st.sampled_from(["regress", "neutral"]),
    ),
    st.builds(event, st.just("experiment_added"), runs, id=experiments, title=words, by=words),
    st.builds(
        event,
        st.just("experiment_finished"),
        runs,
        id=experiments,
        result=words,
        attempt=st.none() | attempts,
    ),
    st.builds(event, st.just("experiment_dropped"), runs, id=experiments, why=words),
)


@pytest.mark.django_db
@settings(max_examples=40)
@given(st.lists(st.lists(any_event, min_size=1, max_size=6), min_size=3, max_size=8))
def test_any_split_into_reports_gives_the_items_of_one_reading(reports):
    with transaction.atomic():
        rig = cast.ReportingRig("rig-c")
        reports = [[created("r", "c")], *reports]
        for events in reports:
            rig.report(*events)

        whole = [
            {**raw, "id": number}
            for number, raw in enumerate((raw for events in reports for raw in events), 1)
        ]
        expected = read_all(list(well_formed(whole)))
        stored = Item.objects.select_related("run__campaign").order_by("seq")
        assert [item_store.as_read(row) for row in stored] == expected
        folder = Campaign.objects.get()
        assert folder.item_count == len(expected)
        assert folder.journal == sum(one.sub == "lesson" for one in expected)
        transaction.set_rollback(True)


def test_two_failing_ledgers_are_each_audited_once_however_many_reads_follow(rig, other_rig, ui, monkeypatch):
    monkeypatch.setattr(catchup, "derive_together", lambda **batch: 1 / 0)
    rig.report(created("r", "c"))
    other_rig.report(created("s", "c"))

    assert [ui.get("/ui/knowledge").status_code for _ in range(3)] == [200] * 3
    failures = AuditEntry.objects.filter(action="kb_failed").order_by("pk")
    assert [entry.details["rig"] for entry in failures] == ["rig-c", "rig-d"]


def stored_but_unread(monkeypatch, rigs, events):
    with monkeypatch.context() as paused:
        paused.setattr("sync.ingest.catch_up", lambda: None)
        for rig in rigs:
            rig.report(*events)


def test_ledgers_with_runs_of_one_name_are_read_together_and_kept_apart(db, monkeypatch):
    rigs, (first, *rest) = [cast.ReportingRig(f"rig-{n}") for n in range(4)], example.events()
    stored_but_unread(monkeypatch, rigs, [first, *rest[:20]])
    catchup.catch_up()
    stored_but_unread(monkeypatch, rigs, rest[20:])
    catchup.catch_up()

    assert len(item_store.index.store.listings()) == 2
    for rig in rigs:
        items = Item.objects.filter(run__ledger__rig__name=rig.name)
        assert sorted(items.values_list("body", flat=True)) == sorted(one["body"] for one in example.items())
    assert Campaign.objects.get().item_count == Item.objects.count()


def test_a_ledger_that_fails_among_others_is_the_only_one_left_behind(rig, other_rig, monkeypatch):
    stored_but_unread(monkeypatch, [rig, other_rig], [created("r", "c")])
    track = catchup._track_runs

    def track_or_fail(ledger, data):
        return 1 / 0 if ledger.rig.name == "rig-d" else track(ledger, data)

    monkeypatch.setattr(catchup, "_track_runs", track_or_fail)

    catchup.catch_up()

    assert [ledger.rig.name for ledger in Ledger.objects.behind()] == ["rig-d"]
    assert (Item.objects.count(), Campaign.objects.get().run_count) == (1, 1)


def test_an_assignment_changes_an_imported_folders_mode_only_once_its_run_is_read(rig, owner):
    log = SimpleUploadedFile("results.tsv", table().encode())
    owner.post("/v1/imports", {"campaign": "loop", "file": log}, format="multipart")
    payload = {"run": "r", "contract": {"campaign": "loop", "version": 1, "mode": "research"}}

    def modes():
        return [folder["mode"] for folder in owner.get("/v1/kb/folders").json()["folders"]]

    issue_command(rig=rig.name, kind="assign_campaign", payload=payload, actor="agent:mcp")
    assert modes() == ["hill_climb"]
    rig.report(created("r", "loop", mode="research"))
    assert modes() == ["research"]


def test_a_thread_that_wants_the_writers_turn_again_comes_after_those_that_wait():
    order = []

    def store_and_read(number):
        for work in ("store", "read"):
            with catchup.writers_turn(), catchup.writers_turn():  # it may be taken within itself
                order.append(f"{work} {number}")

    with ThreadPoolExecutor(3) as threads, catchup.writers_turn():
        for number in range(3):
            threads.submit(store_and_read, number)
            while len(catchup._writers) < number + 2:
                time.sleep(0.001)

    assert (order[:3], len(order), len(catchup._writers)) == (["store 0", "store 1", "store 2"], 6, 0)
