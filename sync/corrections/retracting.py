"""Taking items and runs out of use, and putting them back."""

from collections.abc import Collection
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from briefings.models import Command
from kb import item_store
from kb.models import Campaign, Item, Run
from kb.models.rigs import IMPORT_RIG
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.items.wire import Retraction
from kb.protocol.names import is_name, is_rig_name
from kb.standing import Name, standing_of, with_other_halves, wrong_marks
from sync.corrections.handed import handed_over
from sync.corrections.recording import correcting, reason, record


class Impact(NamedTuple):
    """What a retraction reaches besides what it names."""

    doubted: list[int]  # the ids of the items that rest on it
    briefed: list[Command]  # the assignments of the runs that were handed it
    listed: list[int]  # as `doubted`, without the run's own item, and with each try once


def retract(*, ids: Collection[int], why: str, actor: str) -> list[int]:
    """Retract items of one run. Returns their ids, with those of the other halves of their tries.

    A run's own item stands for the run, so it takes all of the run's items with it.
    """
    return _correct_items("item_retracted", ids, reason(why), actor)


def reinstate(*, ids: Collection[int], why: str, actor: str) -> list[int]:
    return _correct_items("item_reinstated", ids, reason(why), actor)


def retract_run(run: Run, *, why: str, actor: str) -> str:
    """Retract all of its items, and those that it has yet to report."""
    _correct_run("run_retracted", run, reason(why), actor)
    return said_retracted(run, impact_of(run))


def reinstate_run(run: Run, *, why: str, actor: str) -> str:
    """Items that were retracted one by one stay so."""
    _correct_run("run_reinstated", run, reason(why), actor)
    return said_reinstated(run)


def said_retracted(what: Item | Run, impact: Impact) -> str:
    said = [f"{_named(what)} is retracted."]
    if count := len(impact.listed):
        said.append(f"{count:,} record{pluralize(count)} that rest{pluralize(count, 's,')} on it")
        said.append(f"{pluralize(count, 'is,are')} doubted.")
    if runs := [command.run for command in impact.briefed]:
        said.append(f"Briefed with it, and told in the next briefs: {', '.join(runs[-20:])}.")
    return " ".join(said)


def said_reinstated(what: Item | Run) -> str:
    return f"{_named(what)} is in use again."


def require_run(*, campaign: str, run: str, rig: str | None = None, imported_first: bool = False) -> Run:
    """The run of that name in a folder. If a rig used the name again after a reset, the newer run."""
    runs = Campaign.objects.require(campaign).runs.with_origin().order_by("pk")
    named = list(runs.filter(name=run)) if is_name(run) and (not rig or is_rig_name(rig)) else []
    by_rig = {one.ledger.rig.name: one for one in named if rig in (None, "", one.ledger.rig.name)}
    if not by_rig:
        raise NotFound(f"no run {run} in campaign {campaign}" + (f" on rig {rig}" if rig else ""))
    if imported_first and IMPORT_RIG in by_rig:
        return by_rig[IMPORT_RIG]
    if len(by_rig) > 1:
        raise Conflict(f"rig: several rigs have a run {run}: name one of {', '.join(sorted(by_rig))}")
    return by_rig.popitem()[1]


def impact_of(run: Run, item: Item | None = None) -> Impact:
    """What retracting the item would reach, or the whole run. Nothing is changed."""
    names, doubted = None, []
    if item and item.kind != "run":
        halves, standing = with_other_halves(run, [(item.kind, item.ref)]), standing_of(run)
        standing.items |= dict.fromkeys(halves, Retraction(why="", by="", at=""))
        names, ids = halves.keys(), {pk for pk, _ in halves.values()}
        doubts = dict(run.items.filter(doubted__isnull=False).values_list("pk", "doubted"))
        doubts |= {pk: marks.doubted for pk, marks in wrong_marks(run, standing).items()}
        doubted = [pk for pk, grounds in doubts.items() if ids.intersection(grounds or ())]
    unlisted = (
        run.items.filter(kind__in=("experiment", "run")).values_list("pk", flat=True) if doubted else []
    )
    briefed = [command for command, _ in handed_over(run, names)]
    return Impact(sorted(doubted), briefed, listed=sorted(set(doubted).difference(unlisted)))


def _correct_items(kind: str, ids: Collection[int], why: str, actor: str) -> list[int]:
    with correcting() as counter:
        run, names = _run_and_names(ids)
        halves, standing = with_other_halves(run, names), standing_of(run)
        # Earlier versions could retract a run's item alone. Such an item is reinstated alone too.
        if ("run", run.name) in names and (kind == "item_retracted" or standing.run):
            _correct_run(kind.replace("item", "run"), run, why, actor)
            return list(run.items.order_by("pk").values_list("pk", flat=True))
        if kind == "item_reinstated" and standing.run:
            raise Conflict(f"all of run {run} is retracted: reinstate the run")
        retracted = {name for name in halves if name in standing.items}
        # Asked twice, as by a double click, it is recorded once.
        if retracted != (halves.keys() if kind == "item_retracted" else set()):
            record(kind, run, why=why, actor=actor, items=halves)
            item_store.settle(counter=counter, run=run)
    return sorted(pk for pk, _ in halves.values())


def _correct_run(kind: str, run: Run, why: str, actor: str) -> None:
    with correcting() as counter:
        run.refresh_from_db(fields=["retracted", "campaign"])
        if run.campaign is None:
            raise Conflict(f"run {run} is in no folder, so none of it is in use")
        if bool(run.retracted) != (kind == "run_retracted"):
            record(kind, run, why=why, actor=actor)
            item_store.settle(counter=counter, run=run)


def _run_and_names(ids: Collection[int]) -> tuple[Run, list[Name]]:
    items = Item.objects.only("run", "kind", "ref").in_bulk([pk for pk in ids if 0 < pk < 2**63])
    if missing := sorted(set(ids) - items.keys()):
        raise NotFound(f"no item {missing[0]}")
    runs = {item.run_id for item in items.values()}
    if len(runs) != 1:
        raise Refusal("ids: name one or more items of one run")
    return Run.objects.with_origin().get(pk=runs.pop()), [(item.kind, item.ref) for item in items.values()]


def _named(what: Item | Run) -> str:
    # Never by its title, which would stay in the session's messages after a redaction.
    if isinstance(what, Run):
        return f"Run {what}"
    return f"All of run {what.ref}" if what.kind == "run" else f"Item {what.pk}"
