"""What the tagging events among the corrections add up to: each try's tag, and each campaign's ideas.

An event of a run names tries in `items`, and says the same number of things in `tags`. An event of a campaign
holds `ideas`. Undoing a tagger is an event too, which makes that tagger's earlier ones count for nothing.
"""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from django.db.models import Q, QuerySet

from kb.models import Campaign, Event, Item, Run
from kb.models.rigs import CORRECTIONS
from kb.protocol.names import TRY_KINDS
from kb.protocol.tags import MAX_WORDINGS, Idea, Tag
from kb.standing import TAG_KINDS, Name, corrections_of, names_in

Json = Mapping[str, Any]
TAGGED, TAGS_UNDONE = TAG_KINDS
IDEAS_NAMED, IDEAS_UNDONE = IDEA_KINDS = ("ideas_named", "ideas_undone")
FORGOTTEN = {"forgotten": True}  # said of a try whose place in its log another row has taken


def is_owner(tagger: str) -> bool:
    """A program that tags with the owner's token has a longer name, and is not the owner."""
    return tagger in ("owner:ui", "owner:api", "owner:mcp") or tagger.startswith(("superuser:", "staff:"))


def tag_events(run: Run) -> QuerySet[Event]:
    return corrections_of(run).filter(kind__in=TAG_KINDS)


def idea_events(campaign: Campaign) -> QuerySet[Event]:
    events = Event.objects.in_own_ledger(CORRECTIONS)
    return events.filter(run=campaign.name, kind__in=IDEA_KINDS).order_by("number")


def in_force(events: QuerySet[Event]) -> list[Json]:
    """Oldest first, without those of a tagger who was undone later."""
    undone, standing = set(), []
    for event in events.reverse().values_list("data", flat=True):
        if event["kind"] in (TAGS_UNDONE, IDEAS_UNDONE):
            undone.add(event["body"]["by"])
        elif event["actor"] not in undone:
            standing.append(event)
    return standing[::-1]


def tag_after(before: Tag | None, said: Json, *, tagger: str) -> Tag | None:
    """A try's tag once `tagger` has said this of it. A denial holds until it is `allowed`."""
    if said == FORGOTTEN:
        return None
    tag: dict[str, Any] = dict(before or {})
    if is_owner(tag.get("by", "")) and not is_owner(tagger):
        return before
    denied = [one for one in tag.get("denied", []) if one not in said.get("allowed", [])]
    if "ideas" in said:
        tag = {"by": tagger, "cleared": tag.get("cleared")}
    tag |= {**said, "allowed": None, "denied": list(dict.fromkeys([*denied, *said.get("denied", [])]))}
    if "ideas" in tag:
        tag["ideas"] = [key for key in tag["ideas"] if key not in tag["denied"]]
    return cast(Tag, {name: part for name, part in tag.items() if part or name == "ideas"}) or None


def wrong_tags(run: Run, *, after: int = 0) -> dict[int, Tag | None]:
    """The right tag of each item whose stored one differs.

    With `after`, no event is read unless a tagged try has a later `seq`: it may have gained or lost a half.
    """
    halves = run.items.filter(kind__in=TRY_KINDS)
    if after:
        changed = Item.objects.filter(seq__gt=after).values_list("pk", "run", "link")
        new = {pk: link for pk, its_run, link in changed if its_run == run.pk}
        # Asked apart, and of all items, so that SQLite looks each one up and does not walk the run.
        parts = (Q(pk__in=new), Q(link__in=set(new.values()), link__isnull=False, run=run))
        if not any(Item.objects.filter(part, tag__isnull=False).exists() for part in parts):
            return {}
    rows = list(halves.values_list("pk", "kind", "ref", "link", "tag"))
    tries: dict[Name, object] = {(kind, ref): link or pk for pk, kind, ref, link, _ in rows}
    tags: dict[object, Tag | None] = {}
    for event in in_force(tag_events(run)):
        for name, said in zip(names_in(event), event["body"]["tags"], strict=True):
            one = tries.get(name)
            tags[one] = tag_after(tags.get(one), said, tagger=event["actor"])
    return {pk: tag for pk, _, _, link, stored in rows if (tag := tags.get(link or pk)) != stored}


class Ideas:
    """A campaign's ideas by key, as its events leave them."""

    def __init__(self, campaign: Campaign) -> None:
        self.by_key: dict[str, Idea] = {}
        self._authors: dict[str, str] = {}
        self._merged_into: dict[str, str] = {}
        for event in in_force(idea_events(campaign)):
            for idea in event["body"]["ideas"]:
                self.take(idea, tagger=event["actor"])

    def get(self, key: str) -> Idea | None:
        """The idea of that key, or the one that took it in."""
        return self.by_key.get(self._merged_into.get(key, key))

    def take(self, said: Idea, *, tagger: str) -> bool:
        """Its author and the owner replace an idea. Others only add wordings, and none to the owner's.

        Returns whether anything changed.
        """
        before = self.get(said["key"])
        idea, key = said.copy(), before["key"] if before else said["key"]
        # Only the owner merges ideas. A moved run brings keys that were merged in its old campaign.
        taken = [one for one in said.get("merged", []) if is_owner(tagger) or not self.get(one)]
        if not before or (key == said["key"] and (is_owner(tagger) or self._authors[key] == tagger)):
            self._authors[key] = tagger
        else:
            idea = before.copy()
            if not is_owner(self._authors[key]):
                idea["also"] = wordings([*before["also"], said["name"], *said["also"]], name=before["name"])
        merged = before.get("merged", []) if before else []
        for one in taken:
            gone = self.by_key.pop(one, None) if one != key else None
            merged = [*merged, one, *(gone.get("merged", []) if gone else [])]
        idea.pop("merged", None)
        if merged := [one for one in dict.fromkeys(merged) if one != key]:
            idea["merged"] = merged
        self._merged_into |= dict.fromkeys(merged, key)
        self.by_key[key] = idea
        return idea != before

    def listed(self) -> list[Idea]:
        """For the guide. An `opposite` follows a merge, and is left out if it names no other idea."""
        ideas = [idea.copy() for idea in self.by_key.values()]
        for idea in ideas:
            opposite = self.get(idea.pop("opposite", None) or "")
            if opposite and opposite["key"] != idea["key"]:
                idea["opposite"] = opposite["key"]
        return ideas


def wordings(texts: Iterable[str], *, name: str) -> list[str]:
    """Each once, without the idea's own name, and no more than an idea holds."""
    once = {name.casefold(): name}
    for text in texts:
        once.setdefault(text.casefold(), text)
    return list(once.values())[1 : MAX_WORDINGS + 1]
