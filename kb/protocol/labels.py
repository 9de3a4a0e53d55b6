"""What pages and the command line call kinds, counts and results."""

from collections.abc import Mapping
from typing import Any

from kb.protocol.outcomes import verdict_words


def kind_label(kind: str, sub: str | None, ref: str) -> str:
    """Such as "Field note (decision)", "Research note" or "Document"."""
    if kind == "note":
        return "Research note" if ref.startswith("rn-") else f"Field note ({sub})"
    return "Document" if kind == "doc" else kind.capitalize()


def result_words(item: Mapping[str, Any]) -> str | None:
    """A wire item's result: an experiment's, an attempt's verdict, or whether a claim is verified."""
    if item["kind"] == "attempt" and item["verdict"]:
        return verdict_words(item["verdict"])
    return item["sub"] if item["kind"] == "claim" else item["result"]


def notes_and_documents(counts: Mapping[str, int], *, journal: int) -> int:
    """Research notes, field notes of the kind note, and documents."""
    return counts.get("note", 0) - journal + counts.get("doc", 0)


def counts_line(counts: Mapping[str, int], *, journal: int, runs: int) -> str:
    """Such as "2 runs · 14 trials · 5 field notes · 8 experiments"."""
    parts = [
        (runs, "run", "runs"),
        (counts.get("trial", 0), "trial", "trials"),
        (journal, "field note", "field notes"),
        (counts.get("experiment", 0), "experiment", "experiments"),
        (counts.get("attempt", 0), "attempt", "attempts"),
        (notes_and_documents(counts, journal=journal), "note or document", "notes and documents"),
        (counts.get("source", 0), "source", "sources"),
        (counts.get("claim", 0), "claim", "claims"),
        (counts.get("hypothesis", 0), "hypothesis", "hypotheses"),
        (counts.get("finding", 0), "finding", "findings"),
        (counts.get("report", 0), "report", "reports"),
    ]
    line = " · ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in parts if count)
    return line if any(counts.values()) else "nothing yet"
