"""Sources, and the claims, notes, hypotheses and findings that rest on them."""

import unicodedata
from typing import NamedTuple
from urllib.parse import urlsplit

from kb.protocol.errors import Refusal
from kb.protocol.items import MAX_BODY
from kb.protocol.text import cut, one_line
from thermite.rig.harness import inputs
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.references import existing, new_id
from thermite.rig.harness.runs import Writer

_PLAIN_MARKS = dict(zip("‘’“”‐–—", "''\"\"---", strict=True))


def add_source(ledger: Ledger, writer: Writer, given: inputs.Source) -> Json:
    try:
        domain = given.domain or urlsplit(given.url).hostname
    except ValueError as error:
        raise Refusal(f"url: {error}") from None
    ref = new_id(ledger, writer.run, "source", given.id)
    # The event carries what an item can show. Quotes are checked against all of the text.
    text = given.text and cut(ledger.screened(given.text)[0], MAX_BODY)
    body = {"source": ref, "url": given.url, "domain": domain, "title": given.title, "text": text}
    ledger.append("source_fetched", body, run=writer.run, actor=writer.name)
    ledger.sql("INSERT INTO sources VALUES (?, ?, ?)", writer.run, ref, given.text or "")
    return {"id": ref}


def source_text(ledger: Ledger, run: str, source: str) -> str:
    return ledger.value("SELECT text FROM sources WHERE run = ? AND id = ?", run, source)


class CheckedClaim(NamedTuple):
    claim: inputs.Claim
    source: str | None
    flaw: str | None  # why it stays a draft


def check_quote(ledger: Ledger, writer: Writer, given: inputs.Claim) -> CheckedClaim:
    """Looks for the quote. This may read every source of the run, so it is not done inside a transaction."""
    run, quote = writer.run, one_line(_plain(given.quote or ""))
    if given.source:
        existing(ledger, run, "source", given.source, field="source")
    if not quote:
        return CheckedClaim(given, given.source, "it needs a source and a quote from it")
    every_source = (ref for [ref] in ledger.sql("SELECT id FROM sources WHERE run = ?", run))
    for source in [given.source] if given.source else every_source:
        if _holds(source_text(ledger, run, source) or "", quote):
            return CheckedClaim(given, source, None)
    searched = f"source {given.source}" if given.source else "any source of this run"
    return CheckedClaim(given, given.source, f"its quote is not in the text of {searched}")


def add_claim(ledger: Ledger, writer: Writer, given: inputs.Claim | CheckedClaim) -> Json:
    claim, source, flaw = given if isinstance(given, CheckedClaim) else check_quote(ledger, writer, given)
    ref = new_id(ledger, writer.run, "claim", claim.id)
    body = {"claim": ref, **claim.model_dump(exclude={"id"}), "source": source, "verified": flaw is None}
    ledger.append("claim_added", body, run=writer.run, actor=writer.name)
    return {"id": ref, "verified": flaw is None, **({"warning": f"kept as a draft: {flaw}"} if flaw else {})}


def _holds(text: str, quote: str) -> bool:
    """A quote still matches when it was wrapped or typeset in another way."""
    text = _plain(text)
    # Unwrapping is the slow step, and most sources lack one of the quote's longest words.
    longest = sorted(quote.split(), key=len)[-5:]
    return all(word in text for word in longest) and quote in one_line(text)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    for mark, plain in _PLAIN_MARKS.items():  # many times faster than str.translate
        text = text.replace(mark, plain)
    return text


def add_research_note(ledger: Ledger, writer: Writer, given: inputs.ResearchNote) -> Json:
    sources = [existing(ledger, writer.run, "source", ref, field="sources") for ref in given.sources]
    number = ledger.next_number(writer.run, "research_note")
    body = {
        **given.model_dump(),
        "note": number,
        "by": writer.name if writer.trial else "research",
        "trial": writer.trial,
    }
    if sources:
        body["url"] = sources[0].url
    ledger.append("research_note", body, run=writer.run, actor=writer.name)
    return {"id": f"rn-{number}"}


def add_hypothesis(ledger: Ledger, writer: Writer, given: inputs.Hypothesis) -> Json:
    supporting = _verified(ledger, writer.run, given.supporting, field="supporting")
    ref = new_id(ledger, writer.run, "hypothesis", given.id)
    body = {"hypothesis": ref, "lane": writer.name, "text": given.text, "supporting": supporting}
    ledger.append("hypothesis_added", body, run=writer.run, actor=writer.name)
    return {"id": ref, "supporting": supporting}


def add_finding(ledger: Ledger, writer: Writer, given: inputs.Finding | inputs.RecordedFinding) -> Json:
    body = given.model_dump(exclude={"id"})
    if isinstance(given.claims, int):
        claims, supported = given.claims, given.claims > 0 and body["supported"] is not False
    else:
        body["supporting"] = list(dict.fromkeys(given.claims))
        claims = len(body["supporting"])
        supported = 0 < claims == len(_verified(ledger, writer.run, given.claims, field="claims"))
    ref = new_id(ledger, writer.run, "finding", given.id)
    body |= {"finding": ref, "claims": claims, "supported": supported}
    ledger.append("finding_added", body, run=writer.run, actor=writer.name)
    return {"id": ref, "supported": supported}


def _verified(ledger: Ledger, run: str, claims: list[str], *, field: str) -> list[str]:
    found = [existing(ledger, run, "claim", ref, field=field) for ref in dict.fromkeys(claims)]
    return [claim.ref for claim in found if claim.sub == "verified"]


def write_report(ledger: Ledger, writer: Writer, given: inputs.Writeup, *, kind: str) -> Json:
    ledger.append(kind, given.model_dump(), run=writer.run, actor=writer.name)
    return {"id": kind.removeprefix("research_")}
