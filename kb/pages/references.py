"""The records of its run that an item names, and those that name it."""

from collections import defaultdict
from collections.abc import Iterable

from kb.models import Item, Run

MAX_REFERENCES = 100

Reference = tuple[str, str]  # a kind and a ref


def look_up(run: Run, references: Iterable[Reference]) -> dict[Reference, Item]:
    refs = defaultdict(set)
    for kind, ref in references:
        refs[kind].add(ref)
    return {
        (kind, item.ref): item
        for kind, wanted in refs.items()
        for item in run.items.filter(kind=kind, ref__in=wanted).defer("body")
    }


def named_by(item: Item) -> list[Item]:
    facts = item.facts
    about = facts.get("about", {})
    attempts = (
        holder.get("attempt") for holder in (facts, facts.get("ended", {}), facts.get("champion", {}))
    )
    trials = (holder.get("trial") for holder in (facts, facts.get("removed", {})))
    named = [
        (about.get("type"), about.get("id")),
        *(("attempt", ref) for ref in attempts),
        ("attempt", facts.get("verdict", {}).get("against")),
        *(("trial", ref) for ref in trials),
        *(("source", ref) for ref in [facts.get("source"), *facts.get("sources", [])]),
        *(("claim", ref) for ref in facts.get("supporting", [])),
    ]
    references = list(dict.fromkeys(pair for pair in named if pair[1]))[:MAX_REFERENCES]
    found = look_up(item.run, references)
    return [found[reference] for reference in references if reference in found]


def naming(item: Item) -> list[Item]:
    """An attempt's experiment, the field notes about either, and what a claim supports."""
    if item.kind == "claim":
        resting = item.run.items.filter(kind__in=("finding", "hypothesis")).defer("body").order_by("pk")
        return [one for one in resting if item.ref in one.facts.get("supporting", [])][:MAX_REFERENCES]
    if item.kind not in ("attempt", "experiment"):
        return []
    linked = item.run.items.filter(link=item.ref).exclude(pk=item.pk)
    return list(linked.defer("body").order_by("pk")[:MAX_REFERENCES])
