"""Asks control, as this loop, what is known."""

from urllib.parse import urlencode

from kb.changes.diffs import digest
from thermite.loop import connection
from thermite.loop.delivery import progress_of
from thermite.loop.state import Loop


def ask(loop: Loop, *, idea: str, diff: str) -> connection.Answer:
    """Naming its run keeps the loop from being warned of its own running experiment."""
    settings = loop.settings
    question = {"q": idea, "diff": diff if settings.diffs else None, "run": progress_of(loop).run}
    return connection.post(settings, "/v1/kb/tried", question)


def brief(loop: Loop, *, budget: int) -> connection.Answer:
    settings, run = loop.settings, progress_of(loop).run
    query = urlencode({"budget": budget} | ({"run": run} if run else {}))
    return connection.get(settings, f"/v1/campaigns/{settings.campaign}/brief?{query}")


def of_work(diff: str) -> str:
    """`diff`, unless it changes only comments and notes."""
    return diff if digest(diff) else ""
