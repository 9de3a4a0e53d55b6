"""Control's own words for an item that a new run starts from."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db.models import Q

from kb.engine.tried import Past
from kb.engine.tried.sentences import remarks_on
from kb.models import Item
from kb.models.items import ItemQuerySet
from kb.protocol import commands as limits
from kb.protocol.items.rendering import about_line
from kb.protocol.names import TRY_KINDS
from kb.protocol.text import cut
from kb.standing import Name, names_of

DOUBTED = "(Doubted: it rests on a retracted item.)"


def briefing_text(item: Item, past: Past) -> str:
    """`past` holds the tries that the new run may read."""
    opening = f"{DOUBTED} " if item.doubted else ""
    text, ending = item.body, _history(item, past)
    if item.kind == "experiment":
        verdict = item.facts.get("verdict", {})
        # An imported row's details are its other columns, which would only use up the briefing.
        details = None if item.run.ledger.own and verdict else item.facts.get("details")
        text = "\n".join(filter(None, [item.title, details, verdict.get("reason")]))
        ending = (f"It was {item.result}. {ending}" if item.result else "It has no result.").strip()
    elif about := item.facts.get("about"):
        # The note's last line names a record of its own run, which the new run's agents cannot look up.
        text = text.removesuffix(about_line(about))
    text = opening + (text.strip() or item.title.strip() or item.ref)
    return _ending_in(cut(ending, limits.MAX_BRIEFING_TEXT // 2), text, limits.MAX_BRIEFING_TEXT)


def _history(item: Item, past: Past) -> str:
    """How sure a try's result is and how its idea has fared, so that one result is not taken for all."""
    run = item.run.origin
    one = past.folder(item.campaign.name).named(run, item.ref) if item.kind in TRY_KINDS else None
    if not one or one.queued:
        return ""
    remarks = [f"({remark}.)" for remark in remarks_on({"strength": one.strength, "suspect": one.suspect})]
    tally = past.tally_with(one)
    return " ".join([*remarks, *([f"The idea was {tally['sentence']}."] if tally["tries"] > 1 else [])])


def briefing_entry(item: Item, past: Past) -> dict[str, Any]:
    origin = {
        "campaign": item.campaign.name,
        "run": item.run.name,
        "kind": item.kind,
        "ref": cut(item.ref, 200),
    }
    return {"text": briefing_text(item, past), "from": origin}


def origin_sentence(experiment: Item) -> str:
    where = f"{experiment.run.name} ({experiment.campaign.name})"
    sentence = f"In {where} it was {experiment.result}." if experiment.result else f"From {where}."
    return f"{sentence} {DOUBTED}" if experiment.doubted else sentence


def queue_entry(experiment: Item, *, ending: str = "", state: str = "queued") -> dict[str, Any]:
    """The experiment as an entry of a new run's queue, with `ending` at the end of its details."""
    facts = experiment.facts
    entry = {
        "title": _title(experiment),
        "details": _ending_in(ending, facts.get("details", ""), limits.MAX_QUEUED_DETAILS),
        "family": cut(facts.get("family", ""), limits.MAX_QUEUED_FAMILY),
        "why": cut(facts.get("why", ""), limits.MAX_QUEUED_WHY),
        "by": cut(experiment.by or "owner", limits.MAX_QUEUED_BY),
        "state": state,
        "from": {"run": experiment.run.name, "id": cut(experiment.ref, 200)},
    }
    return {name: value for name, value in entry.items() if value}


def entries_of(payload: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str | None, str, Name]]:
    """Each entry of an assignment's briefing and queue, with the folder, run and item that it came from."""
    for entry in payload.get("briefing", []):
        origin = entry["from"]
        yield entry, origin["campaign"], origin["run"], (origin["kind"], origin["ref"])
    for entry in payload.get("queue", []):
        if origin := entry.get("from"):  # which does not say whether that is an experiment or a lone attempt
            yield from ((entry, None, origin["run"], (kind, origin["id"])) for kind in TRY_KINDS)


def handed_items(payload: dict[str, Any], among: ItemQuerySet) -> list[Item]:
    """Those of these items that an assignment handed over, perhaps under a former name of their run."""
    origins = {(folder, run, *name): entry for entry, folder, run, name in entries_of(payload)}
    of_those_runs = Q(run__name__in={origin[1] for origin in origins}) | Q(run__corrected=True)
    likely = among.filter(of_those_runs, ref__in={origin[3] for origin in origins})
    run_names = cache(names_of)

    def was_handed(item: Item, run: str) -> bool:
        name = (run, item.kind, item.ref)
        # A queue's entry names no folder, and imported runs of several folders often share a name.
        queued = origins.get((None, *name))
        return (item.campaign.name, *name) in origins or bool(queued and queued["title"] == _title(item))

    items = likely.with_origin().defer("body").order_by("pk")
    return [item for item in items if any(was_handed(item, run) for run in run_names(item.run))]


def _title(experiment: Item) -> str:
    return cut(experiment.title.strip() or experiment.ref, limits.MAX_QUEUED_TITLE)


def _ending_in(ending: str, text: str, limit: int) -> str:
    if not ending:
        return cut(text, limit)
    return f"{cut(text.strip(), limit - len(ending) - 1)}\n{ending}".strip()
