"""Erases redacted text by its fingerprint, so that nobody has to keep or send the text in order to know it.

A fingerprint is `<length>:<hash of its first characters>:<salt>:<SHA-256 of the salt and the text>`.
"""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.protocol.errors import Refusal
from kb.protocol.events import parse_event
from kb.protocol.items.changes import change_of
from kb.protocol.text import REDACTED as REDACTED
from kb.protocol.text import storable

# A text of this length is unlikely to occur by chance, so it is erased wherever it stands or arrives again.
DISTINCTIVE = 8
# When all of an item is redacted, a text shorter than this may be a few everyday words. Elsewhere it is then
# erased only where it is a whole field, and not inside longer text.
SENTENCE = 24
ALL_TEXT = "*"  # among an item's fingerprints when all of its free text was redacted

_WINDOW = 8
_EDGE = "\0"  # stands at both ends of each text that is searched. No stored text holds it
# Fields that say which record something is, or how it ended. Items are found by them, so they always stay.
_STRUCTURE = frozenset(
    """
    id at actor kind subject run rig ledger campaign mode version status state lane trial attempt against by
    path change type ref note source sources finding supporting verdict reads_as stopped until experiment
    metric about from signature issued_at expires_at issued_by updated_at outcome sub link role
    """.split()  # noqa: SIM905
)
# In a record that has a `text`, these fields hold its id. In an attempt they hold free text.
_IDS_BESIDE_A_TEXT = ("claim", "hypothesis")
_REPEAT_A_TITLE = ("trial_started", "work_in_progress")


class _Fingerprint(NamedTuple):
    length: int
    start: int
    salt: str
    digest: str


def fingerprint_of(text: str, *, only_whole: bool = False) -> str:
    """With `only_whole` it is found only as all of a field, and not inside a longer text."""
    text = f"{_EDGE}{text}{_EDGE}" if only_whole else text
    salt, window = secrets.token_hex(8), min(len(text), _WINDOW)
    return f"{len(text)}:{_window_hashes(text[:window], window)[0]}:{salt}:{_digest(salt, text)}"


def length_of(fingerprint: str) -> int:
    return 0 if fingerprint == ALL_TEXT else _read(fingerprint).length


def particular(fingerprints: Collection[str]) -> list[str]:
    """Those of one redaction's texts that are kept out of everything that is written later."""
    least = SENTENCE + 2 * len(_EDGE) if ALL_TEXT in fingerprints else DISTINCTIVE
    return [one for one in fingerprints if length_of(one) >= least]


def erased(value: Any, fingerprints: Collection[str]) -> Any:
    """A JSON value with `REDACTED` wherever its free text held one of these texts."""
    prints = [_read(fingerprint) for fingerprint in fingerprints if fingerprint != ALL_TEXT]
    # One pass over everything finds the texts, and nearly always there is none.
    found = _found(_EDGE.join(["", *free_texts(value), ""]), prints) if prints else []

    def erase(text: str) -> str:
        for secret in found:
            text = REDACTED if secret == f"{_EDGE}{text}{_EDGE}" else text.replace(secret, REDACTED)
        return text

    return _with_free_texts(value, erase) if found else value


def emptied(value: Any) -> Any:
    """A JSON value with `REDACTED` for each of its free texts."""
    return _with_free_texts(value, lambda text: text and REDACTED)


def erased_event(
    event: dict[str, Any], *, items: Collection[tuple[str, str]], fingerprints: Collection[str]
) -> Any:
    """An event of a run, once these of its items, each a kind and a ref, are redacted.

    Another item's event stays as it is, since the same words there may be harmless.
    """
    item = item_of(event)
    if item in items and ALL_TEXT in fingerprints and event["kind"] != "work_in_progress":
        body = {name: part for name, part in event["body"].items() if name not in ("changes", "running")}
        return {**event, "body": emptied(body)}
    return (
        erased(event, fingerprints)
        if item in items or item is None or event["kind"] in _REPEAT_A_TITLE
        else event
    )


def item_of(event: dict[str, Any]) -> tuple[str, str] | None:
    """The kind and the ref of the item that an event is about, if any."""
    try:
        parsed = parse_event(storable(event))
    except Refusal:
        return None
    return change_of(parsed)[:2] if parsed else None


def free_texts(value: Any) -> list[str]:
    texts: list[str] = []
    _with_free_texts(value, lambda text: texts.append(text) or text)  # type: ignore[func-returns-value]
    return texts


def _with_free_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            name: inner if _is_structure(name, inner, value) else _with_free_texts(inner, change)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_with_free_texts(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _is_structure(name: str, value: Any, record: dict[str, Any]) -> bool:
    if name == "verdict":  # a word in an event, and among an item's facts that whole event with its reason
        return isinstance(value, str)
    if name == "result":  # one word such as `submitted`, or what a list of ideas said of one that is done
        return isinstance(value, str) and len(value) <= 20 and " " not in value
    return name in _STRUCTURE or (name in _IDS_BESIDE_A_TEXT and "text" in record)


def _found(text: str, prints: list[_Fingerprint]) -> list[str]:
    """The fingerprinted texts that `text` holds, longest first."""
    return sorted(set(_matches(text, prints)), key=len, reverse=True)


def _matches(text: str, prints: list[_Fingerprint]) -> Iterator[str]:
    by_window = defaultdict(list)
    for one in prints:
        if one.length <= len(text):
            by_window[min(one.length, _WINDOW)].append(one)
    for window, group in by_window.items():
        hashes = _window_hashes(text, window)
        places = np.flatnonzero(np.isin(hashes, [one.start for one in group]))
        for one in group:
            for place in places[hashes[places] == one.start].tolist():
                if _digest(one.salt, part := text[place : place + one.length]) == one.digest:
                    yield part
                    break


def _window_hashes(text: str, window: int) -> NDArray[np.uint32]:
    """Sixteen bits for each run of `window` characters: enough to skip most places, too few to reveal it."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    hashes = np.zeros(len(codes) - window + 1, np.uint32)
    for offset in range(window):
        hashes = (hashes + codes[offset : offset + len(hashes)]) * np.uint32(2_654_435_761)
    return hashes >> np.uint32(16)


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}{text}".encode(errors="surrogatepass")).hexdigest()


def _read(fingerprint: str) -> _Fingerprint:
    length, start, salt, digest = fingerprint.split(":")
    return _Fingerprint(int(length), int(start), salt, digest)
