"""Tagging tries, and undoing all that one tagger has said."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, cast

from grants import audit
from kb import item_store
from kb.access import Access
from kb.engine.tried.ideas import Glossary
from kb.models import Campaign, Item, Run
from kb.models.items import ItemQuerySet
from kb.protocol.errors import Conflict, Forbidden, NotFound, Refusal
from kb.protocol.names import TRY_KINDS
from kb.protocol.tags import MAX_DENIED, Idea, LeftOut, Tag, Tagged, Tagger, Tagging
from kb.protocol.text import counted, one_line, storable
from kb.standing import Name, names_in, with_other_halves
from kb.tags import (
    FORGOTTEN,
    IDEAS_UNDONE,
    TAGGED,
    TAGS_UNDONE,
    Ideas,
    Json,
    idea_events,
    in_force,
    is_owner,
    tag_after,
    tag_events,
    wordings,
)
from kb.text.names import Names
from kb.tried import past
from sync.corrections.guides import name_ideas
from sync.corrections.recording import correcting, record, record_for_campaign
from sync.imports.runs import token_of
from sync.ledgers import fit_to_store
from sync.tagging.reading import record_of


def tag_as(access: Access, *, campaign: str, batch: Tagging) -> Tagged:
    return tag(campaign=access.require_own(campaign), batch=batch, actor=access.actor, loop=access.loop)


def tag(*, campaign: str, batch: Tagging, actor: str, loop: int | None = None) -> Tagged:
    """Save the batch's ideas and tags: all of them or, if one is refused, none. `loop` is its token's id."""
    tagger = f"{actor}/{batch.by}" if batch.by and not loop else actor
    derived = _derived_ideas(Campaign.objects.require(campaign), batch)
    with correcting() as counter:
        folder = Campaign.objects.require(campaign)
        name_ideas(folder, derived, tagger=audit.CONTROL)
        # As the events will hold it, so that what is derived now is what they give later.
        fit, _ = fit_to_store(storable(batch.model_dump(exclude_none=True)))
        for idea in fit["ideas"]:
            idea["also"] = wordings(idea["also"], name=idea["name"])
        named = name_ideas(folder, fit["ideas"], tagger=tagger)
        checks = _Checks(folder, tagger, loop=loop, lenient=batch.lenient)

        ids = [one.id for one in batch.tries]
        items = folder.items.filter(kind__in=TRY_KINDS).defer("facts").in_bulk(ids)
        by_run = defaultdict(list)
        for one in fit["tries"]:
            if one["id"] in items:
                by_run[items[one["id"]].run_id].append(one)
            else:
                checks.refuse(one, NotFound, f"no such try in campaign {folder}")
        tagged = 0
        for run in Run.objects.with_origin().filter(pk__in=by_run).order_by("pk"):
            news, marks = _tags_of_run(run, by_run[run.pk], items, checks)
            if news:
                names, tags = zip(*news, strict=True)
                record(TAGGED, run, why="", actor=tagger, items=names, tags=list(tags))
                item_store.mark(counter=counter, run=run, marks=marks)
                tagged += len(set(names))
    return {"by": tagger, "ideas": named, "tries": tagged, "left_out": checks.left_out}


def _derived_ideas(campaign: Campaign, batch: Tagging) -> list[Idea]:
    """Those that the batch uses and nobody has saved. They would go with the last try that they came from."""
    saved = {idea["key"] for idea in campaign.guide.get("ideas", [])} | {idea.key for idea in batch.ideas}
    keys = {key for one in batch.tries for key in one.ideas or ()} - saved
    known = past([campaign.name]).folder(campaign.name).ideas if keys else {}
    return [record_of(known[key]) for key in sorted(keys & known.keys())]


def _tags_of_run(
    run: Run, given: list[Json], items: dict[int, Item], checks: "_Checks"
) -> tuple[list[tuple[Name, dict[str, Any]]], dict[int, dict[str, Any]]]:
    """What to record of each try that changes, and the new marks of its halves."""
    found = with_other_halves(run, [(items[one["id"]].kind, items[one["id"]].ref) for one in given])
    tries = defaultdict(list)
    for half in Item.objects.filter(pk__in=[pk for pk, _ in found.values()]).order_by("-kind", "pk"):
        tries[half.link or half.pk].append(half)
    news = []
    marks: dict[int, dict[str, Any]] = {}
    is_others = checks.loop is not None and token_of(run) != checks.loop
    for one in given:
        first, *_ = halves = tries[items[one["id"]].link or one["id"]]
        if not (said := checks.recordable(one, halves, is_others=is_others)):
            continue
        after = tag_after(first.tag, said, tagger=checks.tagger)
        # A denial that another tagger has made already is recorded too, so that it outlasts their undoing.
        if after != first.tag or said.get("denied"):
            news.append(((first.kind, first.ref), said))
            marks |= {half.pk: {"tag": after} for half in halves}
            first.tag = after
    return news, marks


class _Checks:
    def __init__(self, folder: Campaign, tagger: str, *, loop: int | None, lenient: bool) -> None:
        self.tagger, self.loop, self._lenient = tagger, loop, lenient
        self.left_out: list[LeftOut] = []
        ideas = folder.guide.get("ideas", [])
        self._glossary = Glossary(ideas, Names())
        self._keys = {key: idea["key"] for idea in ideas for key in [idea["key"], *idea.get("merged", [])]}

    def _meant(self, denial: str) -> str:
        """The key of the idea that it names, or else the question as it is."""
        return self._glossary.known_key(denial) or denial

    def refuse(self, given: Json, error: Callable[[str], Refusal], why: str) -> None:
        if not self._lenient:
            raise error(f"try {given['id']}: {why}")
        self.left_out.append({"id": given["id"], "why": why})

    def _require_fit(self, said: Json, halves: list[Item], *, is_others: bool) -> None:
        now = cast(Tag, halves[0].tag or {})
        if not is_owner(self.tagger) and (said.get("allowed") or "cleared" in said):
            raise Forbidden("only the owner clears a win, or takes a denial back")
        if not is_owner(self.tagger) and is_owner(now.get("by", "")):
            raise Forbidden("the owner has tagged it")
        is_tagged = "ideas" in now or any(half.facts.get("ideas") for half in halves)
        if is_others and is_tagged and now.get("by") != self.tagger:
            raise Forbidden("it is another run's, and is tagged: the owner can retag it")
        if said.get("cleared") and now.get("outcome", halves[-1].outcome) != "won":
            raise Conflict("cleared: it is no win")
        if unknown := [key for key in said.get("ideas", []) if key not in self._keys]:
            raise Refusal(f"no idea has the key {unknown[0]}: describe it in `ideas`")
        if len({*now.get("denied", []), *said.get("denied", [])}) > MAX_DENIED:
            raise Conflict(f"it has {MAX_DENIED} denials: tag it with what it is instead")

    def recordable(self, given: Json, halves: list[Item], *, is_others: bool) -> dict[str, Any] | None:
        """A lenient batch keeps a try's ideas when only its role or its outcome is wrong."""
        said, now = {name: part for name, part in given.items() if name != "id"}, halves[0].tag or {}
        try:
            self._require_fit(said, halves, is_others=is_others)
        except Refusal as refusal:
            self.refuse(given, type(refusal), refusal.message)
            return None
        if is_others and said.pop("role", None):
            self.refuse(given, Forbidden, "role: a loop sets it only on its own tries")
        if "outcome" in said and (problem := _unquoted(said.get("quote"), halves)):
            self.refuse(given, Refusal, problem)
            del said["outcome"]
        if "outcome" not in said:
            said.pop("quote", None)
        if "ideas" in said:
            said["ideas"] = list(dict.fromkeys(self._keys[key] for key in said["ideas"]))
        if is_owner(self.tagger) and (
            named := [one for one in now.get("denied", []) if self._meant(one) in said.get("ideas", [])]
        ):
            said["allowed"] = [*said.get("allowed", []), *named]
        if "denied" in said:  # an earlier tag may hold the idea under a key that it has taken in
            meant = list(map(self._meant, said["denied"]))
            said["denied"] = meant + [key for key in now.get("ideas", []) if self._keys.get(key) in meant]
        return said


def _unquoted(quote: str | None, halves: list[Item]) -> str | None:
    """Why the try cannot be given an outcome."""
    if halves[-1].outcome != "unclear":
        return f"outcome: only an unclear try takes one, and this one is {halves[-1].outcome or 'a baseline'}"
    fields = ("title", "description", "details", "hypothesis", "result")
    texts = [half.facts.get(name) for half in halves for name in fields]
    texts += [(halves[-1].facts.get("verdict") or {}).get(name) for name in ("verdict", "reason")]
    if not quote or not any(quote in one_line(text) for text in texts if text):
        return "quote: an outcome needs the words that give it, exactly as the try's text has them"
    return None


def forget_tags(items: ItemQuerySet) -> None:
    """Take away all that was said of these tries of one run."""
    if tagged := list(items.filter(tag__isnull=False).with_origin().defer("facts", "body")):
        with correcting() as counter:
            run, names = tagged[0].run, [(item.kind, item.ref) for item in tagged]
            record(TAGGED, run, why="", actor=audit.CONTROL, items=names, tags=[FORGOTTEN] * len(names))
            item_store.settle(counter=counter, run=run)


def taggers_of(campaign: Campaign) -> list[Tagger]:
    """Whose words are in force, with how many tries and ideas each has spoken of."""
    tries, ideas = Counter[str](), Counter[str]()
    for run in campaign.runs.filter(corrected=True):
        tries.update(
            by for by, _ in {(e["actor"], name) for e in in_force(tag_events(run)) for name in names_in(e)}
        )
    named = in_force(idea_events(campaign))
    ideas.update(by for by, _ in {(e["actor"], idea["key"]) for e in named for idea in e["body"]["ideas"]})
    taggers = sorted({*tries, *ideas} - {audit.CONTROL})
    return [{"by": by, "tries": tries[by], "ideas": ideas[by]} for by in taggers]


def undo_tagger(*, campaign: str, by: str, actor: str) -> str:
    """Bring back what was there before. An idea that other taggers' tags use is kept."""
    with correcting() as counter:
        folder = Campaign.objects.require(campaign)
        taggers = {one["by"]: one for one in taggers_of(folder)}
        if by not in taggers:
            raise NotFound(f"by: the taggers of campaign {folder} are: {', '.join(taggers) or 'none'}")
        for run in folder.runs.with_origin().filter(corrected=True):
            if names := {n for e in in_force(tag_events(run)) if e["actor"] == by for n in names_in(e)}:
                record(TAGS_UNDONE, run, why="", actor=actor, items=sorted(names), by=by)
                item_store.settle(counter=counter, run=run)
        before = Ideas(folder)
        record_for_campaign(IDEAS_UNDONE, folder, actor=actor, by=by)
        after = Ideas(folder)
        folder.change_guide(ideas=after.listed())
        tags = folder.items.filter(tag__isnull=False).values_list("tag", flat=True)
        used = sorted({key for one in tags for key in (one or {}).get("ideas", [])})
        kept = [idea for key in used if not after.get(key) and (idea := before.get(key))]
        name_ideas(folder, kept, tagger=audit.CONTROL)
    amounts = f"{counted(taggers[by]['tries'], 'try', 'tries')} and {counted(taggers[by]['ideas'], 'idea')}"
    return f"Undid what {by} said of {amounts}."
