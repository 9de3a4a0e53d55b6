"""Kept for programs written against 0.1.0. Tried itself reads a try against its run when it is filed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from kb.engine.tried.ideas import Idea, Move, read_idea
from kb.engine.tried.tries import Link, Wire, description, link_of
from kb.engine.tried.values import same, way

Settings = dict[tuple[str, ...], float]


def read_in_context(
    items: Iterable[Wire], text_of: Callable[[Wire], str] = description
) -> Iterator[tuple[Wire, Idea]]:
    """Each experiment and attempt with its idea, leaving out starting points.

    Many logs give only a setting's new value. What the run last kept says which way that moved it.
    """
    kept: dict[tuple[str, ...], Settings] = {}
    found: dict[Link, Settings] = {}  # as each try found them, so that its second half reads as its first
    for item in sorted(items, key=lambda item: (item["at"], item["seq"])):
        link, idea = link_of(item), read_idea(text_of(item))
        run = link[:-1]
        settings = found.setdefault(link, kept.get(run, {}))
        if item["outcome"] in ("won", None):
            values = {move.terms: move.after for move in idea if not move.aside and move.after is not None}
            kept[run] = kept.get(run, {}) | values
        if item["outcome"]:
            moves = tuple(_against(settings, move) for move in idea)
            yield item, idea if all(move.aside for move in moves) else moves


def _against(settings: Settings, move: Move) -> Move:
    if move.aside or move.direction or move.after is None or move.terms not in settings:
        return move
    before = settings[move.terms]
    if same(before, move.after):
        return replace(move, aside=True)  # it only lists what stayed as it was
    return replace(move, before=before, direction=way(before, move.after))
