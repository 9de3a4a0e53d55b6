"""Keeps a campaign's guide: the ideas that its events give, and the owner's figures."""

import json
from collections.abc import Sequence

from grants import audit
from kb.engine.tried.ideas import key_of
from kb.models import Campaign, Run
from kb.protocol.errors import TooLarge
from kb.protocol.names import TRY_KINDS
from kb.protocol.tags import Idea
from kb.tags import IDEAS_NAMED, Ideas
from sync.corrections.recording import record_for_campaign

MAX_IDEAS = 3000
MAX_BYTES = 2 * 2**20  # a guide travels to a rig in one piece


def name_ideas(campaign: Campaign, ideas: Sequence[Idea], *, tagger: str) -> int:
    """Record those that change anything, and return how many. The caller is `correcting`."""
    if not ideas:
        return 0
    known = Ideas(campaign)
    if news := [idea for idea in ideas if known.take(idea, tagger=tagger)]:
        if len(known.by_key) > MAX_IDEAS or len(json.dumps(known.by_key)) > MAX_BYTES:
            raise TooLarge(f"ideas: a campaign holds at most {MAX_IDEAS:,}, in 2 MiB: merge some first")
        record_for_campaign(IDEAS_NAMED, campaign, actor=tagger, ideas=news)
        campaign.change_guide(ideas=known.listed())
    return len(news)


def bring_ideas(run: Run, *, old: Campaign, new: Campaign) -> None:
    """Give a moved run's new campaign the ideas that its tags and its rows name."""
    named = run.items.filter(kind__in=TRY_KINDS).values_list("tag__ideas", "facts__ideas")
    used = {key_of(name) for keys, inline in named for name in (inline or [] if keys is None else keys)}
    ideas = [
        idea
        for idea in old.guide.get("ideas", [])
        if not used.isdisjoint(
            map(key_of, [idea["key"], idea["name"], *idea["also"], *idea.get("merged", [])])
        )
    ]
    name_ideas(new, ideas, tagger=audit.CONTROL)
