"""What the owner does to put ideas right. Each action returns what to tell the owner.

An idea is given by its key or its name. One that the engine derived is saved when it is first changed.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any, cast

from pathspec import GitIgnoreSpec

from grants import audit
from kb.engine.tried import Folder, Idea
from kb.engine.tried.ideas import key_of
from kb.models import Campaign, Item
from kb.protocol import tags
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.text import counted
from kb.protocol.wire import checked
from kb.tags import wordings
from kb.tried import past
from sync.corrections.guides import name_ideas
from sync.corrections.recording import correcting
from sync.ledgers import fit_to_store
from sync.tagging.reading import record_of
from sync.tagging.tags import tag


def folder_of(campaign: str) -> Folder:
    return past([Campaign.objects.require(campaign).name]).folder(campaign)


def find_idea(folder: Folder, said: str) -> Idea | None:
    by_name = (idea for idea in folder.ideas.values() if idea.name.casefold() == said.casefold())
    return (
        folder.ideas.get(said)
        or next(by_name, None)
        or folder.ideas.get(folder.glossary.known_key(said) or "")
    )


def require_idea(folder: Folder, said: str, *, field: str = "idea") -> Idea:
    if idea := find_idea(folder, said):
        return idea
    raise NotFound(f"{field}: campaign {folder.name} has no idea “{said[:200]}”")


def retag(*, item: Item, ideas: Sequence[str], actor: str, **more: Any) -> str:
    """A name that no idea has makes a new one. `more` holds other fields of the tag."""
    folder = folder_of(item.campaign.name)
    keys = {name: idea.key if (idea := find_idea(folder, name)) else key_of(name) for name in ideas}
    new = [{"key": key, "name": name} for name, key in keys.items() if key not in folder.ideas]
    said = {"id": item.pk, "ideas": list(keys.values()), **{name: one for name, one in more.items() if one}}
    tag(campaign=folder.name, batch=checked(tags.Tagging, {"ideas": new, "tries": [said]}), actor=actor)
    return f"Item {item.pk} is tagged with {counted(len(set(keys.values())), 'idea')}."


def change_idea(*, campaign: str, idea: str, actor: str, **changes: Any) -> str:
    """`changes` holds any of `name`, `also` and `opposite`."""
    folder = folder_of(campaign)
    old = require_idea(folder, idea)
    if "opposite" in changes:
        said = changes["opposite"]
        changes["opposite"] = require_idea(folder, said, field="opposite").key if said else None
    new = checked(tags.NamedIdea, {**record_of(old), **changes})
    if (namesake := find_idea(folder, new.name)) not in (None, old) and new.name != old.name:
        raise Conflict(f"name: that is the idea “{namesake.name}”: merge the two instead")
    _save(folder, new, taking=[], former=[old.name] if new.name != old.name else [], actor=actor)
    return f"The idea {old.key} is saved."


def merge_ideas(*, campaign: str, idea: str, into: str, actor: str) -> str:
    folder = folder_of(campaign)
    gone, kept = require_idea(folder, idea), require_idea(folder, into, field="into")
    if gone is kept:
        raise Refusal("into: name another idea")
    also = wordings([*kept.also, gone.name, *gone.also], name=kept.name)
    merged = checked(tags.NamedIdea, {**record_of(kept), "also": also})
    _save(folder, merged, taking=[gone.key], former=[gone.name], actor=actor)
    return f"The tries of {gone.key} now count for {kept.key}."


def _save(folder: Folder, idea: tags.NamedIdea, *, taking: list[str], former: list[str], actor: str) -> None:
    """Rows and trailers that give one of the `former` names still find the idea."""
    spelled = [key for key in map(key_of, former) if key not in folder.ideas]
    record, _ = fit_to_store(idea.model_dump(exclude_none=True) | {"merged": taking + spelled})
    with correcting():
        name_ideas(Campaign.objects.require(folder.name), [cast(tags.Idea, record)], tagger=actor)


def split_idea(*, campaign: str, idea: str, tries: Collection[int], name: str, actor: str) -> str:
    """Give these tries of the idea another in its place, which may be new."""
    folder = folder_of(campaign)
    old, other = require_idea(folder, idea), find_idea(folder, name)
    if other is old:
        raise Refusal("name: that is this idea, or one of its wordings: give another")
    key = other.key if other else key_of(name)
    items = Item.objects.filter(campaign__name=campaign, pk__in=tries).select_related("run__ledger__rig")
    said = []
    for item in items:
        if (one := folder.named(item.run.origin, item.ref)) and old.key in one.ideas:
            kept = {
                part: one for part, one in (item.tag or {}).items() if part in ("role", "outcome", "quote")
            }
            said.append({"id": item.pk, "ideas": [key if k == old.key else k for k in one.ideas], **kept})
    if not said or len(said) != len(set(tries)):
        raise Refusal(f"tries: name one or more tries of the idea {old.key}")
    batch = {"ideas": [] if other else [{"key": key, "name": name}], "tries": said}
    done = tag(campaign=campaign, batch=checked(tags.Tagging, batch), actor=actor)
    return f"Moved {counted(done['tries'], 'try', 'tries')} from {old.key} to {key}."


def set_evidence(*, campaign: str, actor: str, **given: Any) -> tags.Guide:
    """Set the `noise`, the `evaluation` or both. None goes back to the default. Returns the guide."""
    changes = checked(tags.OwnersEvidence, given).model_dump(exclude_unset=True)
    try:
        GitIgnoreSpec.from_lines(changes.get("evaluation") or [])
    except (ValueError, re.error) as error:
        raise Refusal(f"evaluation: {error}") from None
    with correcting():
        folder = Campaign.objects.require(campaign)
        before = folder.guide_checksum
        folder.change_guide(**changes)
        if folder.guide_checksum != before:
            audit.record(actor=actor, action="evidence_set", campaign=campaign, **changes)
    return folder.guide
