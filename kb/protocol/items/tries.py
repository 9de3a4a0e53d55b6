"""What is worked out for a try when it is filed: what it changed, and what it was measured against.

`changes`, `base` and `against` are public. `idea` is for Tried, and may hold:

    text       its description, where the title is not all of it
    source     where `changes` came from: one of SOURCES
    said       the changes that its description names
    says_more  true when its description also names something that is no setting
    restated   the settings of its description that its run had already kept
    digest     of its diff
    undoes     the digest of the opposite diff
    scopes     the classes and functions that its diff changes
    paths      the files that its diff changes, without notes and logs
    rewrote    true when its diff also changes code that is no setting
    host       the machine of its run

A long field note has the fact `opening`, since its title holds too little to explain a result.

A run's item has the fact `kept`: where the run stands after the tries that it kept. It may hold:

    version   of this reading. The backfill reads the runs of an earlier one again
    settings  [key, value] pairs, oldest first. Not an object, whose order Postgres would lose
    best      {attempt, metric, segment} of the try that later ones are measured against
"""

import math

from kb.changes import diffs
from kb.changes.described import read_changes, sets_more
from kb.changes.diffs.patches import scopes_in, work_in
from kb.changes.moves import MAX_CHARACTERS
from kb.protocol.events import MAX_CHANGES, Event
from kb.protocol.items.item import MAX_TITLE, Facts, Item
from kb.protocol.items.rendering import MAX_NOTE_TITLE
from kb.protocol.text import cut
from kb.text.names import setting_key

# Where a try's changes come from, least trusted first. An experiment's may be only a plan.
SOURCES = (None, "description", "experiment", "diff", "attempt")
MEASURED = ("verdict", "base", "against")
WORKED_OUT = ("idea", "changes", "base", "against", "kept", "opening")
READING = 2
MAX_REASON = 500
MAX_PATHS = 100
MAX_SETTINGS = 100
MAX_VALUE = 200
_IMPORTER = "import"


def worked_out(event: Event, *, earlier: Facts, run: Facts) -> Facts:
    """What `event` adds to the facts of its item. `run` holds those of its run."""
    body = event.body
    match event.kind:
        case "run_created":
            return {"kept": earlier.get("kept", {"version": READING})}
        case "journal_note":
            return {"opening": cut(body.text, MAX_REASON) if len(body.text) > MAX_NOTE_TITLE else None}
        case "experiment_added":
            # An imported row has its other columns in `details`.
            details = body.details if body.by != _IMPORTER else None
            text = body.description or "\n".join(filter(None, [body.title, details]))
            facts = _described(text, title=body.title, run=run)
            return facts | more_trusted(_stated(event, "experiment"), than=facts)
        case "attempt_recorded":
            facts = _described(body.hypothesis, title=body.hypothesis, run=run)
            facts |= _from_diff(body.diff, facts) if body.diff else {}
            return facts | more_trusted(_stated(event, "attempt"), than=facts)
        case "attempt_diff":
            return _from_diff(body.diff, earlier)
        case "verdict":
            return _measured_against(event, earlier, run.get("kept", {}).get("best"))
    return {}


def more_trusted(other: Facts, *, than: Facts) -> Facts:
    """The changes of `other`, if they are to be believed rather than those of `than`."""
    if _trust(other) <= _trust(than):
        return {}
    return {"changes": other["changes"], "idea": than.get("idea", {}) | {"source": other["idea"]["source"]}}


def taken_over(attempt: Facts, *, by: Facts) -> Facts:
    """What an experiment with the facts `by` takes from its attempt."""
    facts = {name: attempt.get(name) for name in MEASURED}
    if _trust(attempt) and _trust(attempt) >= _trust(by):
        facts |= more_trusted(attempt, than={"idea": by.get("idea", {}) | {"source": None}})
    return facts


def kept_after(item: Item, event: Event, *, run: Facts) -> Facts:
    """What the facts of its run gain from a try that `event` has just changed."""
    verdict = item.facts.get("verdict")
    # A run filed by an earlier version has no `kept` until the backfill reaches it.
    if "kept" not in run or not verdict:
        return {}
    # A diff may come long after its verdict, when the run has moved on.
    if event.kind not in ("verdict", "experiment_finished"):
        return {}
    kept = run["kept"]
    changes = {setting_key(change["setting"]): change for change in item.facts.get("changes", [])}
    if item.outcome not in ("won", None):
        # "size 8 -> 16" was not kept, but it tells that the run stands at 8.
        known = dict(kept.get("settings", []))
        told = {key: one["before"] for key, one in changes.items() if one.get("before") and key not in known}
        return {"kept": _with_settings(kept, told)} if told else {}
    kept = _with_settings(kept, {key: change["after"] for key, change in changes.items()})
    # A log may keep a row that measured worse. Its later rows are still compared with its best.
    if item.kind == "attempt" and not (verdict.get("self_reported") and _no_new_best(verdict)):
        kept["best"] = {
            "attempt": item.ref,
            "metric": verdict.get("metric"),
            "segment": verdict.get("segment"),
        }
    return {"kept": kept}


def _with_settings(kept: Facts, new: dict[str, str | None]) -> Facts:
    settings = [pair for pair in kept.get("settings", []) if pair[0] not in new]
    settings += [[key, value] for key, value in new.items() if value and len(value) <= MAX_VALUE]
    return kept | {"settings": settings[-MAX_SETTINGS:]}


def _no_new_best(verdict: Facts) -> bool:
    return bool(verdict.get("worse")) or verdict.get("delta", 1) <= 0 or "metric" not in verdict


def _trust(facts: Facts) -> int:
    return SOURCES.index(facts.get("idea", {}).get("source"))


def _described(text: str, *, title: str, run: Facts) -> Facts:
    text, kept = text[:MAX_CHARACTERS], run.get("kept", {})
    settings = dict(kept.get("settings", []))
    changes, restated, only_changes = read_changes(text, settings=settings)
    says_more = not (restated or only_changes) or sets_more(text, settings=settings)
    said = [change._asdict() for change in changes]
    idea = {
        "text": text if text != cut(title, MAX_TITLE) else None,
        "source": "description" if changes else None,
        "said": said,
        "says_more": bool(changes) and says_more,
        "restated": restated,
        "host": (run.get("machine") or {}).get("host"),
    }
    return {
        "changes": said or None,
        "idea": {name: part for name, part in idea.items() if part},
    }


def _stated(event: Event, source: str) -> Facts:
    changes = [change.model_dump() for change in event.body.changes or []]
    return {"changes": changes, "idea": {"source": source}} if changes else {}


def _from_diff(diff: str, facts: Facts) -> Facts:
    stale = ("digest", "undoes", "scopes", "rewrote")
    idea = {name: part for name, part in facts.get("idea", {}).items() if name not in stale}
    idea["paths"] = [cut(patch.path, MAX_TITLE) for patch in work_in(diff)[:MAX_PATHS]]
    if digest := diffs.digest(diff):
        idea |= {"digest": digest, "undoes": diffs.digest(diff, backwards=True)}
        more = {"scopes": scopes_in(diff)[:MAX_PATHS], "rewrote": not diffs.only_settings(diff)}
        idea |= {name: part for name, part in more.items() if part}
    changes = diffs.changes_in(diff)[:MAX_CHANGES]
    if changes and idea.get("source") != "attempt":
        return {"changes": changes, "idea": idea | {"source": "diff"}}
    return {"idea": idea}


def _measured_against(event: Event, earlier: Facts, best: Facts | None) -> Facts:
    verdict = event.body
    given = {name: value for name in ("base", "against") if (value := getattr(verdict, name)) is not None}
    if best and best["attempt"] == event.subject:  # a second verdict on the run's best
        return given
    found: Facts = {"base": None, "against": None}
    if best and best["segment"] == verdict.segment and (verdict.delta, verdict.worse) != (None, None):
        then, now = best["metric"], verdict.metric
        if not (then and now):
            found["against"] = best["attempt"]
        elif then["name"] == now.name:
            found["against"] = best["attempt"]
            # A judge may measure the best again, and then its old figure is not the base.
            change = abs(now.value - then["value"])
            if verdict.delta is None or math.isclose(
                abs(verdict.delta * then["value"]), change, rel_tol=0.05
            ):
                found["base"] = then["value"]
    return found | given


def as_stated(facts: Facts) -> Facts:
    """The facts that events stated, without those that were worked out from them."""
    return {name: fact for name, fact in facts.items() if name not in WORKED_OUT}
