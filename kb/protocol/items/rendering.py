"""An item's words, from its facts."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kb.protocol.items.item import MAX_BODY, MAX_TITLE, Facts, Key
from kb.protocol.names import spoken
from kb.protocol.outcomes import outcome_of, verdict_words
from kb.protocol.text import cut

MAX_NOTE_TITLE = 120
MAX_WRITER = 200
MAX_CLOSING_LINE = 2500

# Each event of these kinds gives the whole item, so their text need not be kept a second time as a fact.
_WRITTEN_WHOLE = frozenset({"note", "source", "claim", "hypothesis", "report"})


class Rendered(NamedTuple):
    title: str
    body: str
    by: str
    url: str | None = None
    sub: str | None = None
    outcome: str | None = None
    result: str | None = None
    link: str | None = None


def render(key: Key, facts: Facts, *, campaign: str) -> Rendered:
    words = _run(key, facts, campaign) if key.kind == "run" else _RENDERERS[key.kind](key, facts)
    return Rendered(cut(words.title, MAX_TITLE), words.body, cut(words.by, MAX_WRITER), *words[3:])


def worth_keeping(kind: str, facts: Facts) -> Facts:
    return {name: fact for name, fact in facts.items() if name != "text"} if kind in _WRITTEN_WHOLE else facts


def _body(free: Iterable[str | None], closing: Iterable[str | None] = ()) -> str:
    """Lines as one text. When it is too long the writer's free text gives way, and the closing lines stay."""
    ending = [cut(line, MAX_CLOSING_LINE) for line in closing if line]
    text = cut("\n".join(line for line in free if line), MAX_BODY - sum(len(line) + 1 for line in ending))
    return "\n".join([text, *ending] if text else ending)


def _line(label: str, value: Any) -> str | None:
    return None if value is None or value == "" else f"{label}: {value}"


def _run(key: Key, facts: Facts, campaign: str) -> Rendered:
    mode = spoken(facts["mode"])
    seed, champion = facts.get("seed"), facts.get("champion")
    reason = f" ({facts['reason']})" if facts.get("reason") else ""
    free = [
        f"Campaign: {campaign}" + (f", version {facts['version']}" if "version" in facts else ""),
        f"Mode: {mode}",
        seed and f"Seed: {seed['repo']}" + (f" at {seed['commit'][:12]}" if seed["commit"] else ""),
        _line("Direction", facts.get("direction")),
    ]
    closing = [
        "Agents: on" if facts.get("agents", True) else "Agents: none (a try: the judge only)",
        f"Briefing: {facts['briefing']} items from past research" if facts.get("briefing") else None,
        f"Status: {facts['status']}{reason}" if "status" in facts else None,
        champion and f"Best so far: attempt {champion['attempt']} (champion {champion['seq']})",
    ]
    return Rendered(f"Run {key.run}: {mode}, {campaign}", _body(free, closing), facts["by"])


def _trial(key: Key, facts: Facts) -> Rendered:
    lane, ended = facts["lane"], facts.get("ended")
    topic = facts.get("focus") or facts.get("family")
    title = lane + (f", round {facts['epoch']}" if "epoch" in facts else "") + (f": {topic}" if topic else "")
    free = [
        _line("Lane", lane),
        _line("Round", facts.get("epoch")),
        _line("Direction", facts.get("family")),
        _line("Focus", facts.get("focus")),
        _line("Branch", facts.get("branch")),
    ]
    closing: list[str | None] = []
    if ended:
        closing = [
            f"Ended: {spoken(ended['stopped'])}; {ended['turns']} turns; "
            f"{ended['tokens_in']:,} tokens in, {ended['tokens_out']:,} out",
            _line("Attempt", ended.get("attempt")),
            _line("Error", ended.get("error")),
        ]
    return Rendered(title, _body(free, closing), lane)


def _note(key: Key, facts: Facts) -> Rendered:
    text, about = facts["text"], facts.get("about")
    title = cut(text, MAX_NOTE_TITLE)
    if about is None:
        sources = _line("Sources", ", ".join(facts["sources"]))
        return Rendered(title, _body([text], [sources]), facts["by"], url=facts.get("url"), sub="note")
    link = {"attempt": about["id"], "experiment": about["id"], "item": f"#{about['id']}"}.get(about["type"])
    body = _body([text], [about_line(about)])
    return Rendered(title, body, facts["by"], sub=facts["kind"], link=link)


def about_line(about: Facts) -> str:
    return f"About: {about['type']} {about['id']}"


def _doc(key: Key, facts: Facts) -> Rendered:
    closing = []
    if "cut_from_bytes" in facts:
        closing.append(f"(Cut: the file has {facts['cut_from_bytes']} bytes.)")
    if removed := facts.get("removed"):
        when = f" in trial {removed['trial']}" if removed["trial"] else ""
        closing.append(f"Removed: {facts['lane']} took it out of its working area{when}.")
    return Rendered(facts["path"], _body([facts.get("text")], closing), facts["lane"])


def _experiment(key: Key, facts: Facts) -> Rendered:
    attempt, verdict = facts.get("attempt"), facts.get("verdict")
    ending = result = None
    outcome: str | None = "open"
    if "dropped" in facts:
        ending, result, outcome = f"Dropped: {facts['dropped']}", f"dropped: {facts['dropped']}", "dropped"
    elif "result" in facts:
        tried = f"{f'attempt {attempt}' if attempt else 'no attempt'} ({facts['result']})"
        ending = f"Result: {tried}"
        result = f"tried: {tried}" + (f", {verdict_words(verdict)}" if verdict else "")
        outcome = outcome_of(verdict) if attempt else "unclear"
    free = [facts.get("details"), _line("Why", facts.get("why")), _line("Direction", facts.get("family"))]
    result = result and cut(result, MAX_CLOSING_LINE)
    return Rendered(
        facts["title"], _body(free, [ending]), facts["by"], outcome=outcome, result=result, link=attempt
    )


def _attempt(key: Key, facts: Facts) -> Rendered:
    verdict = facts.get("verdict")
    free = [
        facts["hypothesis"],
        _line("Claim", facts.get("claim")),
        _line("Declared flaws", "; ".join(facts.get("known_flaws", ()))),
    ]
    body = _body(free, [verdict and f"Verdict: {verdict_words(verdict)}"])
    return Rendered(facts["hypothesis"], body, facts["lane"], outcome=outcome_of(verdict), link=key.ref)


def _source(key: Key, facts: Facts) -> Rendered:
    url, text = facts["url"], facts.get("text")
    body = _body([url, facts.get("domain"), text and f"\n{text}"])
    return Rendered(facts.get("title") or url, body, facts["by"], url=url)


def _claim(key: Key, facts: Facts) -> Rendered:
    verified, quote = facts["verified"], facts.get("quote")
    closing = [
        "Verified against its source." if verified else "A draft: not verified yet.",
        f"Question {facts['question']}" if "question" in facts else None,
    ]
    body = _body([facts["text"], quote and f"“{quote}”"], closing)
    return Rendered(facts["text"], body, facts["by"], sub="verified" if verified else "draft")


def _hypothesis(key: Key, facts: Facts) -> Rendered:
    support = (
        _line("Supporting claims", ", ".join(facts["supporting"])) or "No verified claim supports it yet."
    )
    return Rendered(facts["text"], _body([facts["text"]], [support]), facts["lane"])


def _finding(key: Key, facts: Facts) -> Rendered:
    support = f"{facts['claims']} supporting claims" + (
        "" if facts.get("supported", True) else " (not all verified)"
    )
    free = [facts["statement"], facts.get("summary"), _line("Why it matters", facts.get("why"))]
    return Rendered(facts["statement"], _body(free, [support]), facts["by"])


def _report(key: Key, facts: Facts) -> Rendered:
    return Rendered("Final report" if key.ref == "final" else "Latest digest", facts["text"], "research")


_RENDERERS: dict[str, Callable[[Key, Facts], Rendered]] = {
    "trial": _trial,
    "note": _note,
    "doc": _doc,
    "experiment": _experiment,
    "attempt": _attempt,
    "source": _source,
    "claim": _claim,
    "hypothesis": _hypothesis,
    "finding": _finding,
    "report": _report,
}
