"""Erasing text for good. This is the one action that rewrites stored events."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize

from briefings.keys import signer
from briefings.models import Command
from kb import item_store
from kb.engine.tried.ideas import key_of
from kb.models import Campaign, Event, Item, Ledger, Rig, Run, SeqCounter
from kb.protocol.canonical import sha256
from kb.protocol.erasing import (
    ALL_TEXT,
    DISTINCTIVE,
    REDACTED,
    SENTENCE,
    emptied,
    erased,
    erased_event,
    fingerprint_of,
    free_texts,
    item_of,
    length_of,
    particular,
)
from kb.protocol.errors import Refusal
from kb.protocol.text import one_line
from kb.standing import Name, corrections_of, with_other_halves
from sync.corrections import traces
from sync.corrections.erasing_tags import erase_from_tags, erase_quotes
from sync.corrections.handed import folders_of, handed_over
from sync.corrections.recording import correcting, read_again, reason, record
from sync.kept_out import about_rows

MIN_TEXT = 4
# Fields whose values many harmless items share.
_SHARED_FIELDS = ("changes", "running", "family", "domain", "seed", "machine")
MAX_LISTED = 100


@dataclass
class Redacted:
    ids: list[int] = field(default_factory=list)  # the item, the other half of its try, and copies of them
    still_in: list[int] = field(default_factory=list)  # other items that hold the same text

    @property
    def said(self) -> str:
        said = f"Erased from {_items(self.ids)}. Rigs erase it at their next sync."
        return f"{said} The same text still stands in {_items(self.still_in)}." if self.still_in else said


def redact(*, pk: int, why: str, actor: str, text: str | None = None) -> Redacted:
    """Erase `text` from an item, or all of its free text, and from every copy that was made of it."""
    why = reason(why)
    if text is not None and len(text := text.strip()) < MIN_TEXT:
        raise Refusal(f"text: give {MIN_TEXT} characters or more, or leave it out to erase all of the text")
    with correcting() as counter:
        item = Item.objects.require(pk)
        redaction = _Redaction(counter, text=text, why=why, actor=actor)
        redaction.erase_from(item.run, [(item.kind, item.ref)])
        if text and not redaction.ids:
            raise Refusal(_why_not_found(item, text))
        redaction.erase_elsewhere()
        transaction.on_commit(traces.compact_database)
    return Redacted(sorted(redaction.ids), _items_holding(text) if text else [])


def out_of_reach() -> str:
    """Where a redacted text may stay. It names only places that this control can have."""
    places = ["backups made before now"]
    if connection.vendor == "postgresql":
        places.append("Postgres’s own dead rows and logs")
    places += ["an imported log’s own file", "a loop’s git directory", "alerts that were sent"]
    rigs = Rig.objects.filter(ledgers__own=False).distinct()
    if deaf := [rig.name for rig in rigs if rig.removed_at or not rig.fetches_corrections]:
        places.append(f"the files of each rig that fetches no corrections ({', '.join(deaf)})")
    if rigs:
        places.append(
            "exports that a rig has committed. Once the rig has synced, the item names those commits, "
            "on its Redact page and on the command line"
        )
    return f"Out of reach: {'; '.join(places)}. If it was a key, change the key."


class _Redaction:
    def __init__(self, counter: SeqCounter, *, text: str | None, why: str, actor: str) -> None:
        self.counter, self.text, self.why, self.actor = counter, text, why, actor
        self.fingerprints: dict[str, str] = {}  # by text
        self.ledgers: set[int] = set()  # those whose later events may bring the text again
        self.ids: set[int] = set()
        self.folders: set[str] = set()
        self._done: set[tuple[int, Name]] = set()

    @property
    def distinctive(self) -> list[str]:
        return [one for one in self.fingerprints.values() if length_of(one) >= DISTINCTIVE]

    @property
    def all_fingerprints(self) -> list[str]:
        return [*self.fingerprints.values()] if self.text else [ALL_TEXT, *self.fingerprints.values()]

    def erase_from(self, run: Run, names: Collection[Name]) -> None:
        """Erases from these items' events, the assignments that quote them, and other runs' copies."""
        halves = with_other_halves(run, [name for name in names if (run.pk, name) not in self._done])
        self._done |= {(run.pk, name) for name in halves}
        unnamed = Q(run=None, kind="verdict", data__subject__in=[ref for _, ref in halves])
        events = run.ledger.events.filter(Q(run=run.name) | unnamed)
        own = [data for data in events.values_list("data", flat=True).iterator() if item_of(data) in halves]
        skipped = () if self.text else _SHARED_FIELDS
        bodies = [{name: part for name, part in data["body"].items() if name not in skipped} for data in own]
        ids = {pk for pk, _ in halves.values()}
        if self.text and ids and run.campaign:  # it may stand only in a denial, or in an idea's name
            tags = run.items.filter(pk__in=ids).values_list("tag", flat=True)
            bodies += [*filter(None, tags), dict(run.campaign.guide)] if any(tags) else []
        if not self._fingerprint_found(free_texts(bodies)) and (self.text or _are_emptied(ids)):
            self.ids |= set() if self.text else ids
            return
        self.folders |= folders_of(run)
        erase_quotes(run, halves)
        fingerprints = self.all_fingerprints
        self._forget_earlier_work(run)
        traces.rewrite(
            events, "data", lambda data: erased_event(data, items=halves, fingerprints=fingerprints)
        )
        traces.rewrite(
            corrections_of(run), "data", lambda data: _with_field_erased(data, "why", self.distinctive)
        )
        self.why = erased(self.why, self.distinctive)
        more = {"fingerprints": fingerprints, **(about_rows(own) if run.ledger.own else {})}
        record("item_redacted", run, why=self.why, actor=self.actor, items=halves, **more)

        changed = read_again(self.counter, run)
        item_store.settle(counter=self.counter, run=run)
        item_store.mark_corrected(changed)
        traces.purge([*ids, *changed])
        self.ids |= ids
        self.ledgers.add(run.ledger_id)
        for command in Command.objects.filter(uid=run.assignment):
            self._erase_from_command(command, [])
        for command, entries in list(handed_over(run, halves)):
            self._erase_from_command(command, entries)

    def erase_elsewhere(self) -> None:
        # Every command is searched, since a briefing sent through the API need not name its true origin.
        if self.text and len(self.text) >= DISTINCTIVE:
            for pk in list(Command.objects.values_list("pk", flat=True)):
                self._erase_from_command(Command.objects.get(pk=pk), [])
        self._erase_from_tags()
        traces.erase_from_audit_log(self.distinctive)
        for ledger in Ledger.objects.filter(pk__in=self.ledgers, own=False):
            ledger.erased += particular(self.all_fingerprints)
            ledger.save(update_fields=["erased"])

    def _erase_from_tags(self) -> None:
        """Also as a key would spell it. From other folders' tags, only a text that is particular."""
        keys = {key for text in self.fingerprints if len(key := key_of(text)) >= MIN_TEXT} - {key_of("")}
        here = self.all_fingerprints + [self._fingerprint(key) for key in keys]
        by_folder = {
            folder: here if folder.name in self.folders else particular(here)
            for folder in Campaign.objects.all()
        }
        erase_from_tags(self.counter, by_folder, actor=self.actor)

    def _fingerprint(self, text: str) -> str:
        return fingerprint_of(text, only_whole=not self.text and len(text) < SENTENCE)

    def _forget_earlier_work(self, run: Run) -> None:
        """Old lists of what was running name tries in other words, such as a commit's message."""
        lists = run.ledger.events.filter(run=run.name, kind="work_in_progress")
        if last := lists.order_by("number").last():
            earlier = lists.exclude(pk=last.pk)
            traces.rewrite(earlier, "data", lambda data: {**data, "body": {"run": run.name, "running": []}})

    def _fingerprint_found(self, texts: Iterable[str]) -> bool:
        """Fingerprints what is to be erased, in each form that these texts hold. Returns whether any does."""
        forms = {form for held in texts for form in _forms_in(held, self.text)} - {"", REDACTED}
        for form in forms - self.fingerprints.keys():
            self.fingerprints[form] = self._fingerprint(form)
        return bool(forms)

    def _erase_from_command(self, command: Command, entries: list[dict[str, Any]]) -> None:
        """`entries` are those of its briefing and queue that were copied from the item."""
        before = Command.objects.values_list("signed", flat=True).get(pk=command.pk)
        self._fingerprint_found(free_texts(entries if self.text else []))
        for entry in entries:
            entry |= erased(entry, self.fingerprints.values()) if self.text else emptied(entry)
        envelope = erased(command.signed["envelope"], self.distinctive)
        outcome = erased(command.outcome, self.distinctive)
        if (envelope, outcome) == (before["envelope"], command.outcome):
            return
        payload = envelope["payload"]
        if "contract" in payload:
            payload["contract_sha"] = sha256(payload["contract"])
        # Signed again, so that a rig that has yet to fetch it still takes it.
        signed = {"envelope": envelope, "signature": signer().sign(envelope)}
        Command.objects.filter(pk=command.pk).update(signed=signed, outcome=outcome)
        self.ledgers |= set(command.rig.ledgers.filter(closed_at=None).values_list("pk", flat=True))

        its_events = Event.objects.filter(ledger__rig=command.rig_id, run=command.run)
        applied = its_events.filter(kind="command_applied", data__body__envelope__id=command.uid)
        traces.rewrite(applied, "data", lambda data: {**data, "body": signed})
        queues = zip(before["envelope"]["payload"].get("queue", []), payload.get("queue", []), strict=True)
        titles = {old["title"] for old, new in queues if old != new}
        for run in Run.objects.with_origin().filter(assignment=command.uid, campaign__isnull=False):
            copies = run.items.filter(kind="experiment", title__in=titles)
            self.erase_from(run, list(copies.values_list("kind", "ref")))


def _are_emptied(ids: Collection[int]) -> bool:
    marks = Item.objects.filter(pk__in=ids).values_list("erased", flat=True)
    return all(ALL_TEXT in (fingerprints or ()) for fingerprints in marks)


def _forms_in(held: str, text: str | None) -> list[str]:
    """How a stored text holds `text`: as it is, on one line, or cut short at its end."""
    if text is None:
        return [held, held.removesuffix("…"), one_line(held)]
    forms = [form for form in (text, one_line(text)) if form in held]
    for whole in (text, one_line(text)) if held.endswith("…") else ():
        start = held.find(whole[:DISTINCTIVE], max(len(held) - len(whole), 0))
        if start >= 0 and whole.startswith(held[start:-1]):
            forms.append(held[start:])
    return forms


def _with_field_erased(event: dict[str, Any], name: str, fingerprints: list[str]) -> dict[str, Any]:
    return {**event, "body": {**event["body"], name: erased(event["body"][name], fingerprints)}}


def _why_not_found(item: Item, text: str) -> str:
    if text in f"{item.title}\n{item.body}\n{item.ref}\n{item.by}":
        return (
            f"text: in item {item.pk} that is a name, or words that Thermite adds, and not what was written"
        )
    return f"text: item {item.pk} does not hold that text, in that letter case"


def _items_holding(text: str) -> list[int]:
    """Events are read, since only they hold an item's diff and its earlier text."""
    # Each database escapes other characters in its own way.
    plain = max(re.findall(r"[A-Za-z0-9]+", text), key=len, default="")
    events = Event.objects.filter(data__icontains=plain).order_by("pk").iterator(500)
    held: set[int] = set()
    for event in events:
        if any(text in one for one in free_texts(event.data)) and (item := item_of_event(event)):
            held.add(item.pk)
        if len(held) == MAX_LISTED:
            break
    return sorted(held)


def item_of_event(event: Event) -> Item | None:
    if name := item_of(event.data):
        items = Item.objects.with_origin().filter(run__ledger=event.ledger_id, kind=name[0], ref=name[1])
        return (items.filter(run__name=event.run) if event.run else items).last()
    return None


def _items(ids: list[int]) -> str:
    return f"item{pluralize(ids)} {', '.join(map(str, ids))}"
