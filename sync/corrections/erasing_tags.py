"""Takes redacted text out of ideas, quotes and denials."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from kb import item_store
from kb.models import Campaign, Run, SeqCounter
from kb.protocol.erasing import REDACTED, erased
from kb.standing import Name, names_in
from kb.tags import TAGGED, Ideas, idea_events, tag_events, wrong_tags
from sync.corrections import traces
from sync.corrections.recording import record

_KEYS = ("key", "opposite", "merged", "ideas", "denied")


def erase_quotes(run: Run, names: Collection[Name]) -> None:
    """A quote may hold any part of a redacted try's text, so all of it goes."""

    def unquoted(event: dict[str, Any]) -> dict[str, Any]:
        tags = zip(names_in(event), event["body"]["tags"], strict=True)
        left = [
            said | {"quote": REDACTED} if name in names and "quote" in said else said for name, said in tags
        ]
        return {**event, "body": {**event["body"], "tags": left}}

    traces.rewrite(tag_events(run).filter(kind=TAGGED), "data", unquoted)


def erase_from_tags(counter: SeqCounter, fingerprints: Mapping[Campaign, list[str]], *, actor: str) -> None:
    """A key that holds the text gets a new one, the same in every tag, so that no two ideas become one."""
    new_keys: defaultdict[str, str] = defaultdict(lambda: f"idea-{secrets.token_hex(4)}")
    for folder, prints in fingerprints.items():

        def without(event: dict[str, Any], prints: list[str] = prints) -> dict[str, Any]:
            if erased(event["body"], prints) == event["body"]:
                return event
            parts = event["body"].keys() & {"ideas", "tags"}
            left = {part: [_without(one, prints, new_keys) for one in event["body"][part]] for part in parts}
            return {**event, "body": event["body"] | left}

        if traces.rewrite(idea_events(folder), "data", without):
            folder.change_guide(ideas=Ideas(folder).listed())
        for run in folder.runs.with_origin().filter(corrected=True):
            if traces.rewrite(tag_events(run), "data", without):
                names = run.items.filter(pk__in=wrong_tags(run)).values_list("kind", "ref")
                record("tags_redacted", run, why="", actor=actor, items=names)  # for paused runs' copies
                item_store.settle(counter=counter, run=run)


def _without(said: dict[str, Any], prints: list[str], new_keys: Mapping[str, str]) -> dict[str, Any]:
    def rekeyed(key: Any) -> Any:
        if isinstance(key, list):
            return list(map(rekeyed, key))
        return key if erased(key, prints) == key else new_keys[key]

    return erased(said, prints) | {name: rekeyed(said[name]) for name in _KEYS if name in said}
