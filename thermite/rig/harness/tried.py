"""Whether an idea was tried in a run's past research, or in the run itself."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

from kb.engine.loading import loader_of
from kb.engine.tried import Answer, Catalog, Meaning, Past, ask
from kb.engine.tried.catalog import forget
from kb.protocol.items.wire import SettingChange
from kb.protocol.text import cut
from thermite.rig.harness.harness import Harness
from thermite.rig.harness.past_view import View
from thermite.rig.harness.runs import get_run

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TRY_TEXT = 600
_PAGE = 2000
_EMBEDDED_AT_ONCE = 64


def tried(
    harness: Harness,
    run: str,
    *,
    idea: str = "",
    diff: str | None = None,
    changes: Sequence[SettingChange] | None = None,
    by: str | None = None,
    but: Collection[str | None] = (),
    limit: int = 10,
) -> Answer:
    """Leaves out the run's own experiments and attempts named in `but`, and what the lane `by` is running."""
    asker: dict[str, Any] = {"campaign": get_run(harness.ledger, run).campaign, "ledger": harness.ledger.id}
    with past_of(harness, run) as past:
        answer = ask(past, q=idea, diff=diff, changes=changes, limit=limit, run=run, by=by, but=but, **asker)
    found: Any
    for found in (*answer["items"], *answer["maybe"], *answer["related"]):
        found["body"] = cut(found["body"], MAX_TRY_TEXT)
        # The run's own items have no id or seq that control would know.
        for field in ("id", "seq", "idea"):
            found.pop(field, None)
    return answer


@contextmanager
def past_of(harness: Harness, run: str) -> Iterator[Past]:
    """The tries that the run may see now."""
    follower = harness.folder(run).knowledge.derived.setdefault("tried", _Follower())
    with harness.reading(run, indexed=False) as view:
        past = Past(
            view.index,
            load=lambda keys: [item for _, item in view.load(keys)],
            linked=lambda links: [item for _, item in view.linked((one.run, one.link) for one in links)],
            catalog=follower.caught_up(view),
            aliases=[names for lists in view.aliases.values() for names in lists],
            meaning=_meaning(),
        )
        follower.embed_in_the_background(past)
        yield past


class _Follower:
    """Keeps a run's catalog level with what the run holds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._catalog = Catalog()
        self._position = 0
        self._removals: int | None = None
        self._embedding: threading.Thread | None = None

    def caught_up(self, view: View) -> Catalog:
        with self._lock:
            if view.removals == self._removals:
                self._read(view)
            if self._catalog.holds_erased_text:
                forget()
                _meaning_by.cache_clear()
            if view.removals != self._removals or self._catalog.holds_erased_text:
                self._catalog, self._position, self._removals = Catalog(), 0, view.removals
                self._read(view)
            return self._catalog

    def _read(self, view: View) -> None:
        changed = view.since(self._position)
        while page := list(islice(changed, _PAGE)):
            self._catalog.put(page)
        self._position = max(self._position, view.position)

    def embed_in_the_background(self, past: Past) -> None:
        """A rig keeps its vectors in memory only. Until a try has one, it is compared by its words."""

        def embed() -> None:
            while past.held is self._catalog and past.embed(most=_EMBEDDED_AT_ONCE):
                pass

        with self._lock:
            is_idle = not (self._embedding and self._embedding.is_alive())
            if past.meaning and is_idle and len(past.held.unembedded) > _EMBEDDED_AT_ONCE // 2:
                self._embedding = threading.Thread(target=embed, name="embed-tries", daemon=True)
                self._embedding.start()


def _meaning() -> Meaning | None:
    model = os.environ.get("THERMITE_EMBEDDING_MODEL", DEFAULT_MODEL)
    return _meaning_by(model) if model and loader_of(model).encoder() else None


@lru_cache(maxsize=1)
def _meaning_by(model: str) -> Meaning:
    encoder = loader_of(model).encoder()
    assert encoder is not None
    # The runs of a rig mostly read the same tries.
    return Meaning(encoder.fingerprint, lru_cache(maxsize=1 << 16)(encoder.encode))
