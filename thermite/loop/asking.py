"""Asks control, as this loop, what is known."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlencode

from kb.changes.diffs import digest
from kb.protocol.errors import Conflict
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


def about_campaign(loop: Loop, route: str, **asked: object) -> connection.Answer:
    """`route` is `brief`, `next` or `best`. The loop's own run is named unless `asked` says otherwise."""
    settings = loop.settings
    query = urlencode(
        {name: value for name, value in ({"run": sent_by(loop).run or ""} | asked).items() if value != ""},
        doseq=True,
    )
    return connection.get(settings, f"/v1/campaigns/{settings.campaign}/{route}?{query}")


def what_next(loop: Loop, *, limit: int) -> connection.Answer:
    """Control knows what the run has tried. Only the working tree shows a win that came in some other way."""
    has: list[int] = []
    looked_at: set[int] = set()
    while True:
        answer = about_campaign(loop, "next", limit=limit, has=has)
        ports = [one["port"] for one in answer["next"] if one["port"] and one["port"][-1] not in looked_at]
        looked_at.update(ids[-1] for ids in ports)
        if not (found := [ids[-1] for ids in ports if _is_in_the_code(loop, ids[-1])]):
            return answer
        has += found


def _is_in_the_code(loop: Loop, pk: int) -> bool:
    from thermite.loop.porting import Tree  # the commit hook has no time to import it

    item, tree = connection.get(loop.settings, f"/v1/kb/items/{pk}"), Tree(loop.root)
    with suppress(Conflict):
        tree.take(item)
        return tree.texts == tree.on_disk and item["outcome"] == "won"
    return False


def of_work(diff: str) -> str:
    """`diff`, unless it changes only comments and notes."""
    return diff if digest(diff) else ""
