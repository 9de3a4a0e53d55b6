"""A store's tries in memory, in the form that questions need. Control and a rig each keep one."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, Protocol

from kb.changes.moves import forget_texts
from kb.engine.search import Index
from kb.engine.tried.folders import Folder
from kb.engine.wordings import Wordings
from kb.protocol.joining import Wire, link_of
from kb.protocol.text import REDACTED
from kb.protocol.tries import Origin, Try
from kb.text.names import canonical, setting_key

# The kinds of field note that a brief hands on. Only a lesson is, when the note is about a try.
LESSONS = ("lesson", "surprise", "decision", "note")

Position = tuple[Any, ...]  # how far a store has got


class Store(Protocol):
    """Control's database, or what one run holds of a rig's copy."""

    @property
    def index(self) -> Index: ...

    def position(self) -> Position | None:
        """It differs after any change. None for an empty store."""

    def continues(self, earlier: Position) -> bool:
        """False when the store has been replaced or has lost items since then."""

    def changes(self, after: Position | None, catalog: "Catalog") -> Iterable[Try | Wire]:
        """The tries that are new or changed, and the items of runs that are."""

    def load(self, keys: Sequence[int]) -> dict[int, Wire]:
        """The items in use that have these keys."""

    def notes_about(self, ids: Collection[int]) -> list[Wire]:
        """Field notes of any run and folder that name one of these items by its id."""

    def lessons(self, folder: str, most: int) -> list[Wire]:
        """A folder's newest field notes of the kinds in LESSONS."""


class Catalog:
    """Hold `lock` to change it, or to ask its wordings."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.folders: dict[str, Folder] = {}
        self.by_id: dict[int, Try] = {}
        self.by_setting: defaultdict[str, list[Try]] = defaultdict(list)
        self.by_digest: defaultdict[str, list[Try]] = defaultdict(list)
        self.wordings = Wordings()
        # By the number of a wording: its tries, and the id and seq of an item whose stored vector fits it.
        self.by_wording: list[list[Try]] = []
        self.embedded_as = array("q"), array("q")
        self.names_to_embed: dict[int, str] = {}  # the wordings of ideas, each with its text
        self.embedder: threading.Thread | None = None
        self.busy_runs: dict[Origin, Wire] = {}  # the items of runs that said what they are trying
        self.holds_erased_text = False

    def folder(self, name: str) -> Folder:
        return self.folders.get(name) or self.folders.setdefault(name, Folder(name))

    def number(self, wording: str) -> int:
        if (number := self.wordings.number(wording)) == len(self.by_wording):
            self.by_wording.append([])
            for column in self.embedded_as:
                column.append(0)
        return number

    def put(self, changed: Try | Wire) -> None:
        if not isinstance(changed, Try):
            origin = link_of(changed)[:3]
            self.busy_runs = {
                key: run
                for key, run in self.busy_runs.items()
                if key != origin and run["id"] != changed["id"]
            }
            if changed.get("running") and not changed.get("retracted"):
                self.busy_runs[origin] = changed
            return
        one, folder = changed, self.folder(changed.campaign)
        # It may have been moved or renamed, and its halves may have been two tries until now.
        origin = one.origin
        for old in {self.by_id.get(one.id), folder.named(origin, one.link), folder.named(origin, one.ref)}:
            if old:
                self._remove(old)
                self.holds_erased_text |= _erasures(one) > _erasures(old)
        self.by_id[one.id] = one
        numbers = self._numbers_of(one)
        folder.add(one, numbers)
        for postings in self._postings_of(one, numbers):
            postings.append(one)
        if numbers:
            self.embedded_as[0][numbers[0]], self.embedded_as[1][numbers[0]] = one.id, one.seq

    def _remove(self, old: Try) -> None:
        del self.by_id[old.id]
        numbers = self._numbers_of(old)
        self.folders[old.campaign].remove(old, numbers)
        for postings in self._postings_of(old, numbers):
            postings.remove(old)

    def _numbers_of(self, one: Try) -> list[int]:
        """Empty for a row that no question can be about."""
        return (
            [] if one.retracted or one.logged.role == "baseline" else [self.number(w) for w in one.wordings]
        )

    def _postings_of(self, one: Try, numbers: Sequence[int]) -> list[list[Try]]:
        if not numbers:
            return []
        postings = [self.by_wording[number] for number in numbers]
        postings += [self.by_setting[setting.key] for setting in one.settings]
        return [*postings, self.by_digest[one.digest]] if one.digest else postings


class Follower:
    """Keeps a catalog level with its store. `forget` empties the owner's own caches of text."""

    def __init__(self, forget: Callable[[], None]) -> None:
        self._lock = threading.Lock()
        self._forget = forget
        self._catalog = Catalog()
        self._position: Position | None = None
        self._encoder: Hashable = None

    def caught_up(self, store: Store, *, encoder: Hashable = None) -> Catalog:
        """A catalog holds the vectors of one `encoder`."""
        with self._lock:
            now = store.position()
            has_moved = now != self._position
            if (encoder and self._encoder not in (None, encoder)) or (
                has_moved and self._position and not store.continues(self._position)
            ):
                self._catalog, self._position = Catalog(), None
            self._encoder = encoder or self._encoder
            if now != self._position:
                self._read(store, after=self._position)
                if self._catalog.holds_erased_text:
                    for forget in (
                        self._forget,
                        forget_texts,
                        canonical.cache_clear,
                        setting_key.cache_clear,
                    ):
                        forget()
                    self._catalog, self._position = Catalog(), None
                    self._read(store, after=None)
                self._position = now
            return self._catalog

    def _read(self, store: Store, *, after: Position | None) -> None:
        with self._catalog.lock:
            for changed in store.changes(after, self._catalog):
                self._catalog.put(changed)


def is_a_lesson(note: Wire) -> bool:
    is_loose = not note.get("link") and not note["ref"].startswith("rn-")
    return note.get("sub") == LESSONS[0] or (note.get("sub") in LESSONS and is_loose)


def _erasures(one: Try) -> int:
    return repr(one.as_record()).count(REDACTED)
