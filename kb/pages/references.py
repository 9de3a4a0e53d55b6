"""The records of its run that an item names, and those that name it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from kb.access import Access
from kb.models import Item, Run
from kb.protocol.names import TRY_KINDS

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


def named_by(item: Item, access: Access) -> list[Item]:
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
    if about.get("type") == "item":  # a note that control took may be about an item of any run
        return _readable(access, pk=about["id"]) if re.fullmatch(r"[0-9]{1,18}", about["id"]) else []
    references = list(dict.fromkeys(pair for pair in named if pair[1]))[:MAX_REFERENCES]
    found = look_up(item.run, references)
    return [found[reference] for reference in references if reference in found]


def naming(item: Item, access: Access) -> list[Item]:
    """An attempt's experiment, what a claim supports, and the field notes about an item or its other half."""
    own = _naming_in_its_run(item)
    halves = [item, *(one for one in own if one.kind in TRY_KINDS)]
    if item.kind == "experiment" and item.link:
        halves += item.run.items.filter(kind="attempt", ref=item.link).defer("body")
    return own + _readable(access, kind="note", link__in=[f"#{half.pk}" for half in halves])


def _readable(access: Access, **wanted: object) -> list[Item]:
    items = Item.objects.in_folders(access.folders).filter(**wanted)
    return list(items.defer("body").order_by("pk")[:MAX_REFERENCES])


def _naming_in_its_run(item: Item) -> list[Item]:
    if item.kind == "claim":
        resting = item.run.items.filter(kind__in=("finding", "hypothesis")).defer("body").order_by("pk")
        return [one for one in resting if item.ref in one.facts.get("supporting", [])][:MAX_REFERENCES]
    if item.kind not in TRY_KINDS:
        return []
    linked = item.run.items.filter(link=item.ref).exclude(pk=item.pk)
    return list(linked.defer("body").order_by("pk")[:MAX_REFERENCES])
