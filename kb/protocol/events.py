"""A ledger's events, and the body of each kind that makes or changes an item."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from kb.protocol.errors import Refusal
from kb.protocol.names import NAME_RULE, Name, is_name
from kb.protocol.times import Time, parse_time, stamp
from kb.protocol.wire import checked

# Four bytes a character still fit a Postgres index entry.
MAX_REF = 600
MAX_DIFF = 200_000
MAX_CHANGES = 100
MAX_RUNNING = 200
MAX_IDEAS = 10  # of one try
MAX_SAMPLES = 100
MAX_OUTPUT = 2000

Ref = Annotated[str, Field(min_length=1, max_length=MAX_REF)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Label = Annotated[str, Field(max_length=300)]
# A setting's value is kept as text, also when it is sent as true, a number or a list.
Value = Annotated[
    Annotated[str, Field(max_length=2000)] | None,
    BeforeValidator(lambda value: value if value is None or isinstance(value, str) else json.dumps(value)),
]


class Body(BaseModel):
    # Notes, rounds and messages are named by numbers; a ref is always text.
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class Seed(Body):
    repo: str
    commit: str | None = None


class Machine(Body):
    host: Label | None = None
    gpu: Label | None = None
    branch: Label | None = None


class SettingChange(Body):
    setting: Annotated[str, Field(min_length=1, max_length=200)]
    before: Value = None
    after: Value = None


Changes = Annotated[list[SettingChange], Field(max_length=MAX_CHANGES)]
IdeaNames = Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=MAX_IDEAS)]
MAX_SOURCES = 200
Parents = Annotated[list[Label], Field(max_length=20)]
Sources = Annotated[list[Count], Field(max_length=MAX_SOURCES)]  # the ids of the tries that one carries over
Diff = Annotated[str, Field(max_length=MAX_DIFF)]


class RunCreated(Body):
    campaign: Name
    mode: Annotated[str, Field(max_length=40)]
    version: str | None = None
    seed: Seed | None = None
    direction: str | None = None
    agents: bool | None = None
    briefing: Count | None = None
    machine: Machine | None = None


class RunStatusChanged(Body):
    status: Annotated[str, Field(min_length=1, max_length=40)]
    reason: str | None = None


class ChampionPromoted(Body):
    attempt: Ref
    seq: Count


class RunningExperiment(Body):
    title: str
    until: Annotated[str, BeforeValidator(lambda time: stamp(parse_time(time)))]
    by: Label | None = None
    experiment: Ref | None = None
    commit: Label | None = None
    changes: Changes | None = None
    digest: Label | None = None  # of its diff


class WorkInProgress(Body):
    """Everything that the run is trying now. It replaces the last such list."""

    running: Annotated[list[RunningExperiment], Field(max_length=MAX_RUNNING)]


class TrialStarted(Body):
    trial: Ref
    lane: str
    epoch: Count | None = None
    family: str | None = None
    focus: str | None = None
    branch: Label | None = None


class TrialFinished(Body):
    trial: Ref
    lane: str
    stopped: str
    turns: Count = 0
    tokens_in: Count = 0
    tokens_out: Count = 0
    attempt: Ref | None = None
    error: str | None = None


class About(Body):
    type: Annotated[str, Field(max_length=40)]
    id: Ref


class JournalNote(Body):
    id: Ref
    by: str
    kind: Annotated[str, Field(min_length=1, max_length=40)]
    text: str
    about: About | None = None
    lane: str | None = None
    trial: Ref | None = None


class ResearchNote(Body):
    note: Annotated[str, Field(min_length=1, max_length=200)]
    by: str | None = None
    text: str
    sources: list[Ref] = []
    url: str | None = None
    trial: Ref | None = None


class ResearchDoc(Body):
    lane: Annotated[str, Field(min_length=1, max_length=80)]
    path: Annotated[str, Field(min_length=1, max_length=MAX_REF - 81)]
    change: Literal["added", "changed", "removed"]
    text: str | None = None
    bytes: Count | None = None
    clipped: bool | None = None
    trial: Ref | None = None


class ExperimentAdded(Body):
    id: Ref
    title: str
    by: str
    details: str | None = None
    why: str | None = None
    family: str | None = None
    state: Literal["queued", "proposed"] | None = None
    description: str | None = None  # the idea alone, where `title` is cut or `details` holds more
    changes: Changes | None = None
    replaces: bool | None = None  # the item starts anew from this event, as when a log is read again


class ExperimentFinished(Body):
    id: Ref
    result: str
    attempt: Ref | None = None


class ExperimentDropped(Body):
    id: Ref
    why: str


class AttemptRecorded(Body):
    lane: str
    hypothesis: str
    claim: str | None = None
    known_flaws: list[str] | None = None
    diff: Diff | None = None
    changes: Changes | None = None
    replaces: bool | None = None
    ideas: IdeaNames | None = None  # as its writer named them
    commit: Label | None = None
    same_code: bool | None = None  # its commit changed no code since the last kept one, so it is a rerun
    ported_from: Sources | None = None
    parents: Parents | None = None  # the commits that hold the code which its diff starts from


class AttemptDiff(Body):
    """The diff of an attempt that was recorded without one."""

    diff: Diff


class Metric(Body):
    name: Annotated[str, Field(max_length=200)]
    value: float
    unit: Annotated[str, Field(max_length=40)] | None = None
    direction: Annotated[str, Field(max_length=40)] | None = None


class Verdict(Body):
    verdict: Annotated[str, Field(min_length=1, max_length=200)]
    delta: Annotated[float, Field(ge=-1e300, le=1e300)] | None = None
    metric: Metric | None = None
    self_reported: bool | None = None
    # An imported row keeps its log's own word in `verdict`; these say how the importer understood it.
    reads_as: Literal["baseline", "keep", "discard", "crash"] | None = None
    worse: bool | None = None  # than the best kept row, also where that is 0 and gives no fraction
    segment: Count | None = None  # measurements of different segments cannot be compared
    reason: str | None = None  # why it ended so, when the log or the judge says
    base: float | None = None  # the measurement that `delta` was taken against
    against: Ref | None = None  # the attempt that measured it
    parent: Ref | None = None  # the kept attempt whose code it changed, where git shows that
    samples: Annotated[list[float], Field(max_length=MAX_SAMPLES)] | None = None  # its repeated measurements
    others: Annotated[dict[Label, float], Field(max_length=MAX_SAMPLES)] | None = None  # metrics beside it
    role: Literal["rerun", "note", "unmeasured"] | None = None  # where its status or a flag says so
    output: Annotated[str, Field(max_length=MAX_OUTPUT)] | None = None  # the last lines before a crash


class SourceFetched(Body):
    source: Ref
    url: str
    domain: str | None = None
    title: str | None = None
    text: str | None = None


class ClaimAdded(Body):
    claim: Ref
    text: str
    verified: bool
    quote: str | None = None
    question: str | None = None
    source: Ref | None = None


class HypothesisAdded(Body):
    hypothesis: Ref
    lane: str
    text: str
    supporting: list[Ref] = []


class FindingAdded(Body):
    finding: Ref
    statement: str
    claims: Count
    summary: str | None = None
    why: str | None = None
    supported: bool | None = None
    supporting: list[Ref] | None = None  # the claims' ids


class ReportWritten(Body):
    report: str


BODIES: dict[str, type[Body]] = {
    "run_created": RunCreated,
    "run_status": RunStatusChanged,
    "champion_promoted": ChampionPromoted,
    "work_in_progress": WorkInProgress,
    "trial_started": TrialStarted,
    "trial_finished": TrialFinished,
    "journal_note": JournalNote,
    "research_note": ResearchNote,
    "research_doc": ResearchDoc,
    "experiment_added": ExperimentAdded,
    "experiment_finished": ExperimentFinished,
    "experiment_dropped": ExperimentDropped,
    "attempt_recorded": AttemptRecorded,
    "attempt_diff": AttemptDiff,
    "verdict": Verdict,
    "source_fetched": SourceFetched,
    "claim_added": ClaimAdded,
    "hypothesis_added": HypothesisAdded,
    "finding_added": FindingAdded,
    "research_digest": ReportWritten,
    "research_final": ReportWritten,
}
_ABOUT_AN_ATTEMPT = ("attempt_recorded", "attempt_diff", "verdict")


class _Frame(BaseModel):
    id: int
    at: Time
    actor: str
    subject: Ref
    body: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    at: datetime
    actor: str
    kind: str
    subject: str
    run: str | None  # None only on a verdict that leaves its run to be found from its attempt
    body: Any  # the kind's model in BODIES


def run_named_by(raw: dict[str, Any]) -> str | None:
    """The run that an event of any kind or shape names, if it names one."""
    body = raw.get("body")
    run = body.get("run") if isinstance(body, dict) else None
    if run is None and raw.get("kind") not in _ABOUT_AN_ATTEMPT:
        run = raw.get("subject")
    return run if is_name(run) else None


def parse_event(raw: dict[str, Any]) -> Event | None:
    """The event, or None when its kind changes no item. A malformed one is a `Refusal`."""
    kind = raw.get("kind")
    if not isinstance(kind, str):
        raise Refusal("kind: must be text")
    if kind not in BODIES:
        return None
    frame = checked(_Frame, raw)
    run = run_named_by(raw)
    if run is None and (kind != "verdict" or frame.body.get("run") is not None):
        raise Refusal(f"run: must be {NAME_RULE}")
    body = checked(BODIES[kind], frame.body, prefix="body.")
    return Event(frame.id, frame.at, frame.actor, kind, frame.subject, run, body)
