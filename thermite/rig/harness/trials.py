"""The table of trials: each one's lane and round, its experiment, its attempt and what it used."""

import json
from typing import NamedTuple

from thermite.rig.checkout import Checkout
from thermite.rig.harness import inputs
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.runs import Writer


class Trial(NamedTuple):
    id: str
    lane: str
    experiment: str | None
    attempt: str | None
    usage: inputs.Usage


def add(
    ledger: Ledger,
    run: str,
    trial: str,
    *,
    lane: str,
    round: int,
    experiment: str | None,
    checkout: Checkout | None,
) -> None:
    statement = "INSERT INTO trials (run, id, lane, round, experiment, checkout) VALUES (?, ?, ?, ?, ?, ?)"
    ledger.sql(statement, run, trial, lane, round, experiment, checkout and json.dumps(checkout))


def get(ledger: Ledger, run: str, trial: str | None) -> Trial:
    [found] = _trials(ledger, "run = ? AND id = ?", run, trial)
    return found


def under_way(ledger: Ledger, run: str) -> list[Trial]:
    return _trials(ledger, "run = ?1 AND id IN (SELECT trial FROM shifts WHERE run = ?1) ORDER BY id", run)


def _trials(ledger: Ledger, where: str, *values: str | None) -> list[Trial]:
    rows = ledger.sql(f"SELECT id, lane, experiment, attempt, usage FROM trials WHERE {where}", *values)
    return [
        Trial(ref, lane, experiment, attempt, inputs.Usage.model_validate_json(usage))
        for ref, lane, experiment, attempt, usage in rows
    ]


def checkout_of(ledger: Ledger, writer: Writer) -> Checkout | None:
    kept = ledger.value("SELECT checkout FROM trials WHERE run = ? AND id = ?", writer.run, writer.trial)
    return Checkout(*json.loads(kept)) if kept else None


def experiment_of(ledger: Ledger, run: str, trial: str | None) -> str | None:
    return ledger.value("SELECT experiment FROM trials WHERE run = ? AND id = ?", run, trial)


def lanes_of(ledger: Ledger, run: str) -> list[str]:
    return [lane for [lane] in ledger.sql("SELECT DISTINCT lane FROM trials WHERE run = ?", run)]


def last_round(ledger: Ledger, run: str, lane: str) -> int:
    return ledger.value("SELECT max(round) FROM trials WHERE run = ? AND lane = ?", run, lane) or 0


def has_round(ledger: Ledger, run: str, number: str) -> bool:
    return bool(ledger.value("SELECT 1 FROM trials WHERE run = ? AND CAST(round AS TEXT) = ?", run, number))


def note_attempt(ledger: Ledger, writer: Writer, attempt: str) -> None:
    ledger.sql("UPDATE trials SET attempt = ? WHERE run = ? AND id = ?", attempt, writer.run, writer.trial)


def note_usage(ledger: Ledger, writer: Writer, usage: inputs.Usage) -> Json:
    statement = "UPDATE trials SET usage = ? WHERE run = ? AND id = ?"
    ledger.sql(statement, usage.model_dump_json(), writer.run, writer.trial)
    return usage.model_dump()
