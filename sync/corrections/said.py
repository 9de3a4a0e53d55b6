"""What the owner is told after a correction: the same on a page, in the admin and on the command line."""

from django.template.defaultfilters import pluralize

from kb.models import Item, Run
from sync.corrections.redacting import Redacted
from sync.corrections.retracting import Impact


def retracted(what: Item | Run, impact: Impact) -> str:
    said = [f"{_named(what)} is retracted."]
    if count := len(impact.listed):
        said.append(f"{count:,} record{pluralize(count)} that rest{pluralize(count, 's,')} on it")
        said.append(f"{pluralize(count, 'is,are')} doubted.")
    if runs := [command.run for command in impact.briefed]:
        said.append(f"Briefed with it, and told in the next briefs: {', '.join(runs[-20:])}.")
    return " ".join(said)


def reinstated(what: Item | Run) -> str:
    return f"{_named(what)} is in use again."


def redacted(done: Redacted) -> str:
    said = f"Erased from {_items(done.ids)}. Rigs erase it at their next sync."
    return f"{said} The same text still stands in {_items(done.still_in)}." if done.still_in else said


def moved(run: Run) -> str:
    return f"Run {run} is now in {run.campaign}’s folder. Whoever may not read that folder loses it."


def renamed(run: Run) -> str:
    return f"The run is now named {run}. Its log goes on adding to it."


def removed(rig: str) -> str:
    return f"Rig {rig} is removed, and its token no longer works. What it reported stays."


def archived(campaign: str, is_archived: bool) -> str:
    if is_archived:
        return f"{campaign} is archived: it is hidden from lists, and its folder stays readable."
    return f"{campaign} is listed again."


def _named(what: Item | Run) -> str:
    # Never by its title, which would stay in the session's messages after a redaction.
    if isinstance(what, Run):
        return f"Run {what}"
    return f"All of run {what.ref}" if what.kind == "run" else f"Item {what.pk}"


def _items(ids: list[int]) -> str:
    return f"item{pluralize(ids)} {', '.join(map(str, ids))}"
