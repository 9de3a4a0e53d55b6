"""Whether an idea was tried in a run's past research, or in the run itself."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from kb.engine.loading import loader_of
from kb.engine.search import Index
from kb.engine.tried import Answer, Asker, Meaning, Past, ask
from kb.engine.tried.catalog import Catalog, Follower, Position, is_a_lesson
from kb.protocol.batches import batched
from kb.protocol.joining import Keyed, Link, Wire, link_of, tries_at
from kb.protocol.names import TRY_KINDS
from kb.protocol.text import cut
from kb.protocol.tries import Try
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.past_view import View
from thermite.rig.harness.runs import get_run

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TRY_TEXT = 600
_PAGE = 2000
# A run's own items are numbered by their events, which must not be taken for control's ids.
_OWN_IDS = 1 << 52


def tried(
    harness: Harness,
    run: str,
    *,
    lane: str | None = None,
    own_refs: Collection[str | None] = (),
    **asked: Any,
) -> Answer:
    """`own_refs` are the run's experiments and attempts that the question is about. `asked` goes to `ask`."""
    with asker_of(harness, run, lane=lane, own_refs=own_refs) as asker:
        answer = ask(asker, **asked)
    found: Any
    for found in (*answer["items"], *answer["maybe"], *answer["related"]):
        found["body"] = cut(found["body"], MAX_TRY_TEXT)
        # The run's own items have no id or seq that control would know.
        del found["id"], found["seq"]
    return answer


@contextmanager
def asker_of(harness: Harness, run: str, **asker: Any) -> Iterator[Asker]:
    """The run as an asker, with the tries that it may see now."""
    campaign, ledger = get_run(harness.ledger, run).campaign, harness.ledger.id
    kept = harness.folder(run).knowledge.derived.setdefault("tried", _Kept())
    with harness.reading(run, indexed=False) as view:
        store, meaning = _Copy(view, kept.notes, own=(harness.rig, ledger, run)), _meaning()
        catalog = kept.follower.caught_up(store, encoder=meaning and meaning.fingerprint)
        yield Asker(
            Past(catalog, store, None, view.aliases, view.guides, meaning), campaign, run, ledger, **asker
        )


@dataclass
class _Kept:
    """What stays in memory between a run's questions."""

    follower: Follower = field(default_factory=lambda: Follower(_forget_encoded))
    notes: dict[int, Wire] = field(default_factory=dict)  # by id: lessons, and notes that name an item's id


@dataclass(frozen=True)
class _Copy:
    """What a run holds of the rig's copy, as the engine's `Store`."""

    view: View
    notes: dict[int, Wire]
    own: tuple[str, str, str]

    @property
    def index(self) -> Index:
        return self.view.index

    def position(self) -> Position:
        return self.view.position, self.view.removals

    def continues(self, earlier: Position) -> bool:
        return earlier[1] == self.view.removals

    def changes(self, after: Position | None, catalog: Catalog) -> Iterator[Try | Wire]:
        if after is None:
            self.notes.clear()
        changed = self._numbered(self.view.since(after[0] if after else 0))
        for page in batched(changed, _PAGE):
            yield from (item for _, item in page if item["kind"] == "run")
            self.notes.update((item["id"], item) for _, item in page if self._is_kept(item))
            parts = {key: item for key, item in page if item.get("link") or item["kind"] in TRY_KINDS}
            yield from self._tries_of(parts, catalog)

    def _tries_of(self, parts: dict[int, Wire], catalog: Catalog) -> list[Try]:
        # The copy finds items by their link alone. The catalog knows which experiment has a ref.
        names = [(item, name) for item in parts.values() for name in (item["ref"], item.get("link")) if name]
        known = {catalog.folder(item["campaign"]).named(link_of(item)[:3], name) for item, name in names} - {
            None
        }
        earlier = [one for one in known if one]
        parts = self.load([one.key or one.id for one in earlier]) | parts

        def load(links: Collection[Link]) -> Iterator[Keyed]:
            yield from self._numbered(self.view.linked(((one.run, one.link) for one in links), known=parts))
            yield from parts.items()

        return tries_at(
            {*map(link_of, parts.values()), *(Link(*one.origin, one.link) for one in earlier)}, load
        )

    def load(self, keys: Sequence[int]) -> dict[int, Wire]:
        return dict(self._numbered(self.view.with_keys(keys)))

    def notes_about(self, ids: Collection[int]) -> list[Wire]:
        links = {f"#{pk}" for pk in ids}
        return [note for note in list(self.notes.values()) if note.get("link") in links]

    def lessons(self, folder: str, most: int) -> list[Wire]:
        notes = [
            note for note in list(self.notes.values()) if note["campaign"] == folder and is_a_lesson(note)
        ]
        return sorted(notes, key=lambda note: (note["sub"] == "lesson", note["seq"]), reverse=True)[:most]

    def _is_kept(self, item: Wire) -> bool:
        """The run's own notes reach its agents as field notes."""
        is_others = item["kind"] == "note" and link_of(item)[:3] != self.own
        return is_others and (is_a_lesson(item) or (item.get("link") or "").startswith("#"))

    def _numbered(self, items: Iterable[Keyed]) -> Iterator[Keyed]:
        for key, item in items:
            is_own = item["run"] == self.own[2] and link_of(item)[:3] == self.own
            yield key, {**item, "id": item["id"] + _OWN_IDS} if is_own else item


def _forget_encoded() -> None:
    _meaning_by.cache_clear()


def _meaning() -> Meaning | None:
    model = os.environ.get("THERMITE_EMBEDDING_MODEL", DEFAULT_MODEL)
    return _meaning_by(model) if model and loader_of(model).encoder() else None


@lru_cache(maxsize=1)
def _meaning_by(model: str) -> Meaning:
    encoder = loader_of(model).encoder()
    assert encoder is not None
    # The runs of a rig mostly read the same tries.
    return Meaning(encoder.fingerprint, lru_cache(maxsize=1 << 16)(encoder.encode))
