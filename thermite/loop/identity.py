"""Gives a loop an identity of its own, so that a move continues its run and a copy starts another.

A copy is usually seen here, by its folder. One that looks the same as its original, as two containers of one
image do, is seen by control: each request takes the loop's next turn, and only one of the two can take it.
"""

import json
import os
import platform
from typing import NamedTuple

from thermite.loop import installing, state
from thermite.loop.state import Loop


class LoopIdentity(NamedTuple):
    id: str
    # Where it was last seen.
    host: str
    inode: int
    turn: int = 0
    claim: str = ""  # a random word for a turn that control has not confirmed yet
    attempt: int = 0  # at that turn, so that a slow request cannot undo a later one


def of(loop: Loop) -> LoopIdentity | None:
    fields = state.read(loop.folder / "identity.json")
    return (
        LoopIdentity(**{name: fields[name] for name in LoopIdentity._fields if name in fields})
        if fields
        else None
    )


def renew(loop: Loop) -> LoopIdentity:
    return _keep(loop, LoopIdentity(os.urandom(16).hex(), *_place(loop)))


def is_copy(loop: Loop) -> bool:
    """A folder that is moved keeps its inode, unless it goes to another disk."""
    known, (host, inode) = of(loop), _place(loop)
    return known is not None and known.inode != inode and (known.host != host or bool(original_of(loop)))


def original_of(loop: Loop) -> Loop | None:
    """The loop on this machine that this one is a copy of."""
    known, root = of(loop), loop.last_root
    if not (known and root) or root == loop.root or not (root / ".git").exists():
        return None
    other = Loop.at(root)
    theirs = of(other)
    return other if theirs and theirs.id == known.id and theirs.inode == _place(other)[1] else None


def next_turn(loop: Loop, *, is_last: bool = False) -> str:
    """The field `turn` of an import. After the last, the next loop in this place may continue the run."""
    known = of(loop) or renew(loop)
    claim = known.claim or os.urandom(8).hex()
    now = LoopIdentity(known.id, *_place(loop), known.turn + (not known.claim), claim, known.attempt + 1)
    _keep(loop, now)
    return json.dumps([now.id, now.turn, now.claim, now.attempt, is_last])


def confirm_turn(loop: Loop) -> None:
    if known := of(loop):
        _keep(loop, known._replace(claim="", attempt=0))


def _place(loop: Loop) -> tuple[str, int]:
    return platform.node(), loop.folder.stat().st_ino


def _keep(loop: Loop, identity: LoopIdentity) -> LoopIdentity:
    state.write(loop.folder / "identity.json", identity._asdict())
    installing.note_root(loop)
    return identity
