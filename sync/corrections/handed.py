"""The assignments that handed items of past research to other runs."""

from collections.abc import Collection, Iterator
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from briefings.entries import entries_of
from briefings.models import Command
from kb.models import Run
from kb.standing import Name, names_of, standing_of


def folders_of(run: Run) -> set[str]:
    """Every folder that the run has been in."""
    moves = standing_of(run).folders if run.corrected and run.ledger.own else []
    return {str(run.campaign), *([run.named_campaign, *moves] if moves else [])}


def handed_over(run: Run, names: Collection[Name] | None) -> Iterator[tuple[Command, list[dict[str, Any]]]]:
    """Each assignment that holds these items of the run, or any for None, with those entries of it."""
    folders, run_names = {None, *folders_of(run)}, names_of(run)
    assignments = Command.objects.filter(kind="assign_campaign").select_related("rig")
    naming_it = reduce(or_, (Q(text__contains=f'"{name}"') for name in run_names))
    likely = assignments.alias(text=Cast("signed", TextField())).filter(naming_it)
    for command in likely.order_by("pk").iterator(20):
        if entries := [
            entry
            for entry, folder, from_run, name in entries_of(command.payload)
            if from_run in run_names and folder in folders and (names is None or name in names)
        ]:
            yield command, entries
