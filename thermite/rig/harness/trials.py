"""The table of trials: each one's lane and round, its experiment, its attempt and what it used."""

from typing import NamedTuple

from thermite.rig.harness import inputs
from thermite.rig.harness.ledger import Json, Ledger
from thermite.rig.harness.runs import Writer


class Trial(NamedTuple):
    id: str
    experiment: str | None
    attempt: str | None
    usage: inputs.Usage


def add(ledger: Ledger, run: str, trial: str, *, lane: str, round: int, experiment: str | None) -> None:
    statement = "INSERT INTO trials (run, id, lane, round, experiment) VALUES (?, ?, ?, ?, ?)"
    ledger.sql(statement, run, trial, lane, round, experiment)


def get(ledger: Ledger, run: str, trial: str | None) -> Trial:
    [row] = ledger.sql("SELECT * FROM trials WHERE run = ? AND id = ?", run, trial)
    return Trial(row["id"], row["experiment"], row["attempt"], inputs.Usage.model_validate_json(row["usage"]))


def experiment_of(ledger: Ledger, run: str, trial: str | None) -> str | None:
    return ledger.value("SELECT experiment FROM trials WHERE run = ? AND id = ?", run, trial)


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
