"""The dashboard as its owner sees it, without a browser."""

import html
import re

from django.utils.html import strip_tags

from tests.cast import created, event

SCRIPT = "<script>alert(1)</script>"
LONG_NAME = "w" * 64


def words(response):
    """What a page's content says, on one line."""
    content = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(strip_tags(re.sub(r"</(dt|dd|td)>", " ", content))).split())


def ticked(response, name):
    return [int(pk) for pk in re.findall(rf'name="{name}" value="(\d+)" checked', response.text)]


def scripted_run(run, campaign, suffix=""):
    """A run's events with markup in every field, and titles of 300 characters with nowhere to break."""
    s, ref, long = SCRIPT, f"{SCRIPT}{suffix}", SCRIPT + "W" * 300
    metric = {"name": s, "value": 1.5, "unit": s, "direction": s}
    bodies = {
        "run_status": {"status": s, "reason": long},
        "trial_started": {"trial": ref, "lane": s, "family": s, "focus": long},
        "experiment_added": {"id": ref, "title": long, "by": s, "details": long, "why": s},
        "attempt_recorded": {"lane": s, "hypothesis": long},
        "verdict": {"verdict": s, "delta": 0.1, "metric": metric, "reason": long},
        "experiment_finished": {"id": ref, "result": s, "attempt": ref},
        "journal_note": {
            "id": ref,
            "by": s,
            "kind": s,
            "text": long,
            "about": {"type": "attempt", "id": ref},
        },
        "research_note": {
            "note": ref,
            "by": s,
            "text": long,
            "sources": [ref],
            "url": f"https://a.example/{long}",
        },
        "research_doc": {"lane": s, "path": long, "change": "added", "text": long},
        "source_fetched": {"source": ref, "url": s, "title": long, "text": s},
        "claim_added": {"claim": ref, "text": long, "verified": True, "quote": s},
        "hypothesis_added": {"hypothesis": ref, "lane": s, "text": long, "supporting": [ref]},
        "finding_added": {"finding": ref, "statement": long, "claims": 1},
        "research_final": {"report": long},
        "field_notes_problems": {"by": s, "problems": [long]},
    }
    events = [event(kind, ref, actor=s, run=run, **body) for kind, body in bodies.items()]
    return [created(run, campaign, mode=s), *events]
