"""Control's own words for an item that a new run starts from."""

from typing import Any

from kb.models import Item
from kb.protocol import commands as limits
from kb.protocol.text import cut

DOUBTED = "(Doubted: it rests on a retracted item.)"


def briefing_text(item: Item) -> str:
    if item.kind == "experiment":
        return _experiment_text(item)
    text = item.body
    if about := item.facts.get("about"):
        # The note's last line names a record of its own run, which the new run's agents cannot look up.
        text = text.removesuffix(f"About: {about['type']} {about['id']}")
    return cut(text.strip() or item.title.strip() or item.ref, limits.MAX_BRIEFING_TEXT)


def _experiment_text(experiment: Item) -> str:
    verdict = experiment.facts.get("verdict", {})
    # An imported row's details are its other columns, which would only use up the briefing.
    details = None if experiment.run.ledger.own and verdict else experiment.facts.get("details")
    lines = [experiment.title, details, verdict.get("reason")]
    ending = f"It was {experiment.result}." if experiment.result else "It has no result."
    return _ending_in(ending, "\n".join(filter(None, lines)), limits.MAX_BRIEFING_TEXT)


def briefing_entry(item: Item) -> dict[str, Any]:
    origin = {
        "campaign": item.campaign.name,
        "run": item.run.name,
        "kind": item.kind,
        "ref": cut(item.ref, 200),
    }
    text = f"{DOUBTED} {briefing_text(item)}" if item.doubted else briefing_text(item)
    return {"text": cut(text, limits.MAX_BRIEFING_TEXT), "from": origin}


def origin_sentence(experiment: Item) -> str:
    where = f"{experiment.run.name} ({experiment.campaign.name})"
    sentence = f"In {where} it was {experiment.result}." if experiment.result else f"From {where}."
    return f"{sentence} {DOUBTED}" if experiment.doubted else sentence


def queue_entry(experiment: Item, *, ending: str = "", state: str = "queued") -> dict[str, Any]:
    """The experiment as an entry of a new run's queue, with `ending` at the end of its details."""
    facts = experiment.facts
    entry = {
        "title": cut(experiment.title.strip() or experiment.ref, limits.MAX_QUEUED_TITLE),
        "details": _ending_in(ending, facts.get("details", ""), limits.MAX_QUEUED_DETAILS),
        "family": cut(facts.get("family", ""), limits.MAX_QUEUED_FAMILY),
        "why": cut(facts.get("why", ""), limits.MAX_QUEUED_WHY),
        "by": cut(experiment.by or "owner", limits.MAX_QUEUED_BY),
        "state": state,
        "from": {"run": experiment.run.name, "id": cut(experiment.ref, 200)},
    }
    return {name: value for name, value in entry.items() if value}


def _ending_in(ending: str, text: str, limit: int) -> str:
    if not ending:
        return cut(text, limit)
    return f"{cut(text.strip(), limit - len(ending) - 1)}\n{ending}".strip()
