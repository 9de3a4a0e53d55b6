"""Giving an imported run another name."""

from typing import Any

from django.db import connection
from django.db.models import F, Func, JSONField, Q, QuerySet, Value

from kb import item_store
from kb.models import Event, Item, Run
from kb.protocol.errors import Conflict
from kb.protocol.names import NOTES_MODE, require_name
from kb.standing import corrections_of, names_of
from sync.corrections import traces
from sync.corrections.recording import correcting, read_again, reason, record
from sync.ledgers import own_ledger


def rename_run(run: Run, *, to: str, actor: str, why: str = "") -> str:
    """Events name their run, so the new name is written into them. Items keep their ids."""
    require_name(to, field="to")
    why = reason(why) if why.strip() else ""
    if not run.ledger.own:
        raise Conflict(f"rig {run.ledger.rig} knows run {run} by name: only an imported run can be renamed")
    if run.mode == NOTES_MODE:
        raise Conflict(f"run {run} holds the campaign’s notes, and keeps its name")
    # The ledger's lock keeps an import from adding events under the old name meanwhile.
    with correcting() as counter, own_ledger(run.ledger.name):
        run.refresh_from_db()
        if (before := run.name) == to:
            raise Conflict(f"to: the run is named {to} already")
        _require_free(run, to)
        traces.rewrite(corrections_of(run), "data", lambda correction: _of_run(correction, to))
        for events in (corrections_of(run), run.ledger.events.filter(run=before)):
            QuerySet[Event](Event).filter(pk__in=events.values("pk")).update(run=to, data=_naming(to))
        QuerySet[Item](Item).filter(run=run, kind="run").update(ref=to)
        run.name = to
        run.save(update_fields=["name"])
        record("run_renamed", run, why=why, actor=actor, before=before)
        item_store.mark_corrected(read_again(counter, run, every_item=True))
    return f"The run is now named {run}. Its log goes on adding to it."


def _require_free(run: Run, name: str) -> None:
    """Rigs tell imported items apart by ledger and run, so no two runs of a ledger ever share a name."""
    near = Run.objects.with_origin().filter(Q(ledger=run.ledger) | Q(campaign=run.campaign), ledger__own=True)
    for other in near.filter(Q(name=name) | Q(ledger=run.ledger, corrected=True)).exclude(pk=run.pk):
        if name in names_of(other):
            raise Conflict(f"to: a run in {other.campaign} has or had the name {name}: choose another")


def _of_run(correction: dict[str, Any], name: str) -> dict[str, Any]:
    """The ref of a run's own item is the run's name."""
    items = [one | {"ref": name} if one["kind"] == "run" else one for one in correction["body"]["items"]]
    return correction | {"body": correction["body"] | {"items": items}}


def _naming(run: str) -> Func:
    """An event's data with `body.run` set. The database does it, since a long log has many events."""
    if connection.vendor == "sqlite":
        return Func(F("data"), Value("$.body.run"), Value(run), function="json_set", output_field=JSONField())
    name = Value(run, JSONField())
    return Func(F("data"), Value("{body,run}"), name, function="jsonb_set", output_field=JSONField())
