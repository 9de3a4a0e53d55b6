"""Joins items into tries. Control stores what this gives, and a rig derives the same from its copy."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kb.changes.setting import SettingChange
from kb.changes.wording import direction_of, subjects_of, wording_of
from kb.protocol.items.tries import MAX_REASON
from kb.protocol.names import TRY_KINDS
from kb.protocol.roles import role_of
from kb.protocol.text import cut, one_line
from kb.protocol.tries import Logged, Setting, Try
from kb.text.names import setting_key
from kb.text.values import amount, value_key

Wire = Mapping[str, Any]  # an item as the feed sends it
Keyed = tuple[int, Wire]  # with the key by which its store loads it


class Link(NamedTuple):
    """Names the halves of one try, or the notes about one half."""

    rig: str
    ledger: str
    run: str
    link: str


def link_of(item: Wire) -> Link:
    return Link(item["rig"], item.get("ledger") or "", item["run"], item.get("link") or item["ref"])


def tries_at(links: Collection[Link], load: Callable[[Collection[Link]], Iterable[Keyed]]) -> list[Try]:
    """The tries that these links touch. `load` gives the items that have such a link, or such a ref."""
    items: dict[int, Wire] = {}
    asked: set[Link] = set()
    while wanted := set(links) - asked:
        asked |= wanted
        found = dict(load(wanted))
        items |= found
        experiments = [item for item in found.values() if item["kind"] == "experiment"]
        links = [link for item in experiments for link in (link_of(item), _own_link(item))]
    return list(tries_of(items.items()))


def tries_of(items: Iterable[Keyed]) -> Iterator[Try]:
    """`items` must hold both halves of each try, and the notes about them."""
    halves: defaultdict[Link, dict[str, Keyed]] = defaultdict(dict)
    notes: defaultdict[Link, list[Wire]] = defaultdict(list)
    for key, item in sorted(items, key=lambda keyed: keyed[1]["seq"]):
        if item["kind"] in TRY_KINDS:
            halves[link_of(item)][item["kind"]] = key, item
        elif item["kind"] == "note" and item.get("link"):
            notes[link_of(item)].append(item)
    for link, both in halves.items():
        key, first = both.get("experiment") or both["attempt"]
        about = [*notes.get(link, ()), *notes.get(_own_link(first), ())] if notes else []
        yield _joined(key, first, both.get("attempt", (key, first))[1], about)


def note_text(note: Wire) -> str:
    """The start of what a field note's writer said."""
    return note.get("opening") or note["title"]


def settings_of(changes: Sequence[SettingChange], wording: str) -> tuple[Setting, ...]:
    """In "lower the rate to 0.1" only the words tell which way the setting went."""
    settings = tuple(map(_setting_of, changes))
    if len(settings) == 1 and not settings[0].direction and amount(changes[0]["after"]) is not None:
        subjects = subjects_of(wording)
        return (settings[0]._replace(direction=subjects[0][1]),) if len(subjects) == 1 else settings
    return settings


def _setting_of(change: SettingChange) -> Setting:
    before, after = (value and value_key(value) for value in (change["before"], change["after"]))
    return Setting(setting_key(change["setting"]), before, after, direction_of(change))


def _own_link(item: Wire) -> Link:
    return link_of(item)._replace(link=item["ref"])


def _joined(key: int, first: Wire, attempt: Wire, notes: Sequence[Wire]) -> Try:
    """A try with one half has it as both `first` and `attempt`."""
    verdict, tag = first.get("verdict") or {}, first.get("tag") or attempt.get("tag") or {}
    # An experiment takes its attempt's changes when those are more to be believed.
    changing = first if first.get("changes") else attempt
    changes, read = changing.get("changes") or (), attempt.get("idea") or {}
    source = (changing.get("idea") or {}).get("source")
    outcome = first.get("outcome")
    if outcome == "unclear":
        outcome = tag.get("outcome", outcome)
    left = first.get("outcome") == "unclear" and not first.get("link")
    wordings = first.get("wordings") or _wordings(first, attempt)
    one = Try(
        id=first["id"],
        seq=max(first["seq"], attempt["seq"]),
        campaign=first["campaign"],
        rig=first["rig"],
        ledger=first.get("ledger") or "",
        run=first["run"],
        ref=first["ref"],
        title=first["title"],
        at=attempt["at"],
        updated_at=first["updated_at"],
        logged=Logged("try", outcome, verdict.get("delta"), first.get("base")),
        wordings=wordings,
        key=0 if key == first["id"] else key,
        attempt=first.get("link"),
        attempt_id=None if attempt is first else attempt["id"],
        description=(first.get("idea") or {}).get("text"),
        queued=first["kind"] == "experiment" and (first.get("result") is None or left),
        retracted=bool(first.get("retracted") or attempt.get("retracted")),
        doubted=sorted({*(first.get("doubted") or ()), *(attempt.get("doubted") or ())}) or (),
        metric=verdict.get("metric"),
        segment=verdict.get("segment"),
        against=read.get("against") or verdict.get("against"),
        parent=verdict.get("parent"),
        samples=verdict.get("samples") or (),
        others=verdict.get("others"),
        reported_by=("agent" if verdict.get("self_reported") else "judge") if verdict else None,
        reason=_reason(first, notes, tag),
        changes=changes,
        settings=settings_of(changes, wordings[0]),
        from_code=source not in (None, "description"),
        rewrote=bool(read.get("rewrote") or (source == "description" and changing["idea"].get("says_more"))),
        aliases=_aliases([first, attempt], changes) if source != "description" else (),
        digest=read.get("digest"),
        undoes=read.get("undoes"),
        scopes=read.get("scopes") or (),
        paths=read.get("paths") or (),
        commit=read.get("commit"),
        host=read.get("host"),
        ported_from=read.get("ported_from") or (),
        named=tag.get("ideas", read.get("named")),
        denied=tag.get("denied") or (),
        cleared=bool(tag.get("cleared")),
    )
    same_code = bool(read.get("same_code") or ("paths" in read and not one.digest))
    role, one.role_is_known = (tag["role"], True) if "role" in tag else role_of(one, verdict, same_code)
    one.logged = one.logged._replace(role=role)
    return one


def _wordings(first: Wire, attempt: Wire) -> list[str]:
    wordings = []
    for half in (first, attempt):
        read = half.get("idea") or {}
        text = read.get("text") or half["title"]
        wordings.append(wording_of(text, half.get("changes") or (), read.get("restated", ())))
    title = first["title"]
    is_its_start = title.endswith("…") and one_line(attempt["title"]).startswith(title[:100])
    return list(dict.fromkeys(wordings[is_its_start:]))


def _reason(first: Wire, notes: Sequence[Wire], tag: Mapping[str, Any]) -> str | None:
    verdict = first.get("verdict") or {}
    # A question explains nothing. Of the other notes, the newest knew the most.
    answers = [note for note in notes if note.get("sub") != "question" and not note.get("retracted")]
    newest = max(answers, key=lambda note: (note["at"], note["seq"]), default=None)
    reason = (
        first.get("dropped") or verdict.get("reason") or (newest and note_text(newest)) or tag.get("quote")
    )
    if not reason and (output := verdict.get("output", "").strip()):
        reason = output.splitlines()[-1]
    return cut(one_line(reason), MAX_REASON) if reason else None


def _aliases(halves: Sequence[Wire], changes: Sequence[SettingChange]) -> Sequence[Sequence[str]]:
    """Where a description and its diff each give one setting the same new value, they mean one setting."""
    found = {}
    in_code = [(change["setting"], _setting_of(change)) for change in changes]
    for half in halves:
        described = [(one["setting"], _setting_of(one)) for one in (half.get("idea") or {}).get("said", ())]
        for name, said in described:
            same = [
                (real_name, real)
                for real_name, real in in_code
                if real.after == said.after
                and (None in (said.before, real.before) or real.before == said.before)
            ]
            is_alone = sum(other.after == said.after for _, other in described) == 1
            if is_alone and len(same) == 1 and same[0][1].key != said.key:
                found[name] = same[0][0]
    return [list(pair) for pair in found.items()] or ()
