"""Brings each running run its past research."""

import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ConfigDict
from pydantic_core import PydanticSerializationError, to_json

from kb.protocol.errors import Refusal
from kb.protocol.items.wire import WireItem
from kb.protocol.names import KINDS
from kb.protocol.text import storable
from kb.protocol.wire import checked
from thermite.rig.feed import Aliases, split_by_known_kind
from thermite.rig.log import log, log_unknown_kind
from thermite.rig.state_files import StateFile
from thermite.rig.supervisor.links import Links

STATE_FILE = "kb-state.json"
MAX_PART_BYTES = 8 * 2**20
NOT_ASSIGNED_SECONDS = 3600
_FIELDS = sorted(WireItem.__annotations__)


class FeedPosition(BaseModel):
    cursor: int = 0
    fields: list[str] = []  # those that the harness kept of each item. A release that keeps more starts again
    copy_id: str = ""  # the harness's copy that holds everything before the cursor
    # For a run that control did not assign: when to ask again, unless it has been resumed by then.
    ask_again_at: float = 0
    status_event: int = 0


class SyncState(StateFile):
    runs: dict[str, FeedPosition] = {}
    unknown_kinds: list[str] = []


class FetchedItems(BaseModel):
    model_config = ConfigDict(strict=True)

    folders: list[str]
    items: list[Any]
    next: int
    more: bool
    aliases: Aliases = {}
    guides: dict[str, Any] = {}


def parts_of(items: list[Any], *, folders: list[str], aliases: Aliases | None = None) -> Iterator[bytes]:
    """Bodies of at most 8 MiB. There is always one, since it is `folders` that removes a revoked folder."""
    part = {"folders": folders, "aliases": aliases or {}, "items": items}
    try:
        body = to_json(part)
    except PydanticSerializationError:  # a lone surrogate, too rare to look for in every text beforehand
        body = to_json(storable(part))
    if len(body) <= MAX_PART_BYTES:
        yield body
    elif len(items) > 1:
        yield from parts_of(items[: len(items) // 2], folders=folders, aliases=aliases)
        yield from parts_of(items[len(items) // 2 :], folders=folders, aliases=aliases)
    else:
        raise Refusal("an item of past research is larger than 8 MiB")


class Syncer:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._path = links.settings.home / STATE_FILE
        # `thermite rig sync` may run beside `thermite rig serve`, so the file is read anew under a lock.
        self._lock = FileLock(self._path.with_suffix(".lock"))

    def sync(self, run: str) -> int | None:
        """How many items arrived. None when the run is not running, or control has nothing to say of it."""
        with self._lock:
            now = self._links.harness.get(f"/v1/runs/{run}")
            if now["status"] != "running":
                return None
            state = self._load()
            place = state.runs.get(run)
            if place is None or (place.copy_id, place.fields) != (now["copy_id"], _FIELDS):
                place = state.runs[run] = FeedPosition(copy_id=now["copy_id"], fields=_FIELDS)
            if place.status_event == now["status_event"] and time.time() < place.ask_again_at:
                return None
            try:
                return self._fetch(run, state, place)
            except Refusal as refusal:
                if refusal.extra.get("code") == "not_assigned":
                    place.ask_again_at = time.time() + NOT_ASSIGNED_SECONDS
                    place.status_event = now["status_event"]
                    state.save(self._path)
                elif not (refusal.extra.get("code") == "not_running" or _not_heard_of(refusal, run)):
                    raise
                return None

    def forget_waits(self) -> None:
        """Ask again at once for runs that control disowned: a restored control has since learnt of them."""
        with self._lock:
            state = self._load()
            for place in state.runs.values():
                place.ask_again_at = 0
            state.save(self._path)

    def _load(self) -> SyncState:
        state = SyncState.load(self._path) or SyncState()
        still_unknown = [kind for kind in state.unknown_kinds if kind not in KINDS]
        if still_unknown != state.unknown_kinds:
            # This release knows a kind that an earlier one left out, so every run starts again.
            state = SyncState(unknown_kinds=still_unknown)
            state.save(self._path)
        return state

    def _fetch(self, run: str, state: SyncState, place: FeedPosition) -> int:
        arrived = 0
        with closing(self._pages(run, after=place.cursor)) as pages:
            for page in pages:
                items, unknown = split_by_known_kind(page.items)
                for folder, guide in page.guides.items():  # each alone, since it may be 2 MiB
                    alone = page.model_copy(update={"items": [], "guides": {folder: guide}})
                    self._links.harness.post(f"/v1/runs/{run}/knowledge", alone.model_dump_json().encode())
                for part in parts_of(items, folders=page.folders, aliases=page.aliases):
                    self._links.harness.post(f"/v1/runs/{run}/knowledge", part)
                new_kinds = [kind for kind in unknown if kind not in state.unknown_kinds]
                for kind in new_kinds:
                    log_unknown_kind(kind, unknown[kind])
                if new_kinds or page.next != place.cursor or place.ask_again_at:
                    state.unknown_kinds += new_kinds
                    place.cursor, place.ask_again_at = page.next, 0
                    state.save(self._path)
                arrived += len(items)
        if arrived:
            log("past research synced", run=run, items=arrived)
        return arrived

    def _pages(self, run: str, *, after: int) -> Generator[FetchedItems]:
        """Control prepares the next page while the harness writes this one."""
        page = self._page(run, after)
        with ThreadPoolExecutor(1) as ahead:
            while page.more:
                coming = ahead.submit(self._page, run, page.next)
                yield page
                page = coming.result()
        yield page

    def _page(self, run: str, after: int) -> FetchedItems:
        answer = self._links.control.get(f"/v1/rigs/{self._links.rig}/kb", run=run, after=after)
        page = checked(FetchedItems, answer, prefix="bad page from control: ")
        if page.more and page.next == after:
            raise Refusal("bad page from control: next: does not move on")
        return page


def _not_heard_of(refusal: Refusal, run: str) -> bool:
    return (refusal.status, refusal.message) == (404, f"this rig has no run {run}")
