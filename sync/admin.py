"""The corrections, as actions of the admin."""

from typing import Any

from django import forms

import kb.admin  # noqa: F401 - registers the lists that these actions join
from grants.admin_actions import action_on
from kb.models import Campaign, Item, Rig, Run, StoredTry
from sync import corrections
from sync.corrections import said
from sync.corrections.redacting import OUT_OF_REACH
from sync.pages import ideas
from sync.pages.corrections import MoveForm, RedactForm, RenameForm, WhyForm, WhyIfAnyForm
from sync.tagging import mending, tags

CORRECT = "kb.correct_item"


class AdminRedactForm(RedactForm):
    everything = forms.BooleanField(
        label="Erase all of its text instead",
        required=False,
        help_text=f"Neither can be undone. {OUT_OF_REACH}",
    )


@action_on(Item, "Retract the selected items", permission=CORRECT, form=WhyForm)
def retract(item: Item, actor: str, why: str) -> str:
    corrections.retract(ids=[item.pk], why=why, actor=actor)
    return said.retracted(item, corrections.impact_of(item.run, item))


@action_on(Item, "Reinstate the selected items", permission=CORRECT, form=WhyForm)
def reinstate(item: Item, actor: str, why: str) -> str:
    corrections.reinstate(ids=[item.pk], why=why, actor=actor)
    return said.reinstated(item)


@action_on(Item, "Redact the selected items", permission=CORRECT, form=AdminRedactForm)
def redact(item: Item, actor: str, why: str, text: str, everything: bool) -> str:
    return said.redacted(
        corrections.redact(pk=item.pk, why=why, text=None if everything else text, actor=actor)
    )


@action_on(Run, "Retract the selected runs", permission=CORRECT, form=WhyForm)
def retract_run(run: Run, actor: str, why: str) -> str:
    corrections.retract_run(run=run, why=why, actor=actor)
    return said.retracted(run, corrections.impact_of(run))


@action_on(Run, "Reinstate the selected runs", permission=CORRECT, form=WhyForm)
def reinstate_run(run: Run, actor: str, why: str) -> str:
    corrections.reinstate_run(run=run, why=why, actor=actor)
    return said.reinstated(run)


@action_on(Run, "Move the selected imported runs", permission=CORRECT, form=MoveForm)
def move_run(run: Run, actor: str, to: str, why: str) -> str:
    corrections.move_run(run=run, to=to, why=why, actor=actor)
    return said.moved(run)


@action_on(Run, "Rename the selected imported run", permission=CORRECT, form=RenameForm)
def rename_run(run: Run, actor: str, to: str, why: str) -> str:
    corrections.rename_run(run=run, to=to, why=why, actor=actor)
    return said.renamed(run)


@action_on(Rig, "Remove the selected rigs", permission="kb.delete_rig", form=forms.Form)
def remove_rig(rig: Rig, actor: str) -> str:
    corrections.remove_rig(name=rig.name, actor=actor)
    return said.removed(rig.name)


@action_on(Campaign, "Archive the selected campaigns", permission=CORRECT, form=WhyIfAnyForm)
def archive(campaign: Campaign, actor: str, why: str) -> str:
    corrections.archive(campaign=campaign.name, why=why, actor=actor)
    return said.archived(campaign.name, True)


@action_on(Campaign, "Unarchive the selected campaigns", permission=CORRECT, form=WhyIfAnyForm)
def unarchive(campaign: Campaign, actor: str, why: str) -> str:
    corrections.archive(campaign=campaign.name, archived=False, why=why, actor=actor)
    return said.archived(campaign.name, False)


@action_on(StoredTry, "Retag the selected tries", permission=CORRECT, form=ideas.RetagForm)
def retag(stored: StoredTry, actor: str, **given: Any) -> str:
    return mending.retag(item=stored.item, actor=actor, **given)


@action_on(StoredTry, "Split the selected tries off an idea", permission=CORRECT, form=ideas.SplitForm)
def split_idea(stored: StoredTry, actor: str, idea: str, name: str) -> str:
    return mending.split_idea(
        campaign=str(stored.run.campaign), idea=idea, tries=[stored.pk], name=name, actor=actor
    )


@action_on(Campaign, "Rename an idea of the selected campaigns", permission=CORRECT, form=ideas.RenameForm)
def rename_idea(campaign: Campaign, actor: str, idea: str, name: str) -> str:
    return mending.change_idea(campaign=campaign.name, idea=idea, name=name, actor=actor)


@action_on(Campaign, "Merge two ideas of the selected campaigns", permission=CORRECT, form=ideas.MergeForm)
def merge_ideas(campaign: Campaign, actor: str, idea: str, into: str) -> str:
    return mending.merge_ideas(campaign=campaign.name, idea=idea, into=into, actor=actor)


@action_on(Campaign, "Undo a tagger in the selected campaigns", permission=CORRECT, form=ideas.UndoForm)
def undo_tagger(campaign: Campaign, actor: str, by: str) -> str:
    return tags.undo_tagger(campaign=campaign.name, by=by, actor=actor)
