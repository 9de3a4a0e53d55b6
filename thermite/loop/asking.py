"""Asks control, as this loop, what is known."""

from collections.abc import Sequence
from urllib.parse import urlencode

from kb.changes.diffs import digest
from thermite.loop import connection
from thermite.loop.delivery import deliver_within, sent_by
from thermite.loop.state import Loop


def ask(loop: Loop, *, idea: str, diff: str, also: Sequence[str] = ()) -> connection.Answer:
    """Naming its run keeps the loop from being warned of its own running experiment."""
    settings, run = loop.settings, sent_by(loop).run
    question = {"q": idea, "diff": diff if settings.diffs else None, "also": also}
    answer = connection.post(settings, "/v1/kb/tried", question | {"run": run})
    if answer["advice"]["kind"] == "running":
        # A request whose answer has not come may have begun the run.
        deliver_within(loop, connection.QUICK_SECONDS)
        if (begun := sent_by(loop).run) != run:
            return connection.post(settings, "/v1/kb/tried", question | {"run": begun})
    return answer


def about_campaign(loop: Loop, route: str, **asked: str | int) -> connection.Answer:
    """`route` is `brief`, `next` or `best`. The loop's own run is named unless `asked` says otherwise."""
    settings = loop.settings
    query = urlencode(
        {name: value for name, value in ({"run": sent_by(loop).run or ""} | asked).items() if value != ""}
    )
    return connection.get(settings, f"/v1/campaigns/{settings.campaign}/{route}?{query}")


def of_work(diff: str) -> str:
    """`diff`, unless it changes only comments and notes."""
    return diff if digest(diff) else ""
