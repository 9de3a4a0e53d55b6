"""The corrections, as actions of the admin."""

from typing import Any

from django import forms

import kb.admin  # noqa: F401 - registers the lists that these actions join
from grants.admin_actions import action_on
from kb.models import Campaign, Item, Rig, Run, StoredTry
from sync import corrections
from sync.corrections.redacting import out_of_reach
from sync.pages import corrections as pages
from sync.pages import ideas
from sync.tagging import editing, tags

CORRECT = "kb.correct_item"


class AdminRedactForm(pages.RedactForm):
    everything = forms.BooleanField(label="Erase all of its text instead", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["everything"].help_text = f"Neither can be undone. {out_of_reach()}"


for model, description, form, act in (
    (Item, "Retract the selected items", pages.WhyForm, pages.retract),
    (Item, "Reinstate the selected items", pages.WhyForm, pages.reinstate),
    (Item, "Redact the selected items", AdminRedactForm, pages.redact),
    (Run, "Retract the selected runs", pages.WhyForm, corrections.retract_run),
    (Run, "Reinstate the selected runs", pages.WhyForm, corrections.reinstate_run),
    (Run, "Move the selected imported runs", pages.MoveForm, corrections.move_run),
    (Run, "Rename the selected imported run", pages.RenameForm, corrections.rename_run),
    (Campaign, "Archive the selected campaigns", pages.WhyIfAnyForm, pages.archive),
    (Campaign, "Unarchive the selected campaigns", pages.WhyIfAnyForm, pages.unarchive),
):
    action_on(model, description, permission=CORRECT, form=form)(act)


@action_on(Rig, "Remove the selected rigs", permission="kb.delete_rig", form=forms.Form)
def remove_rig(rig: Rig, actor: str) -> str:
    return corrections.remove_rig(name=rig.name, actor=actor)


@action_on(StoredTry, "Retag the selected tries", permission=CORRECT, form=ideas.RetagForm)
def retag(stored: StoredTry, actor: str, **given: Any) -> str:
    return editing.retag(item=stored.item, actor=actor, **given)


@action_on(StoredTry, "Split the selected tries off an idea", permission=CORRECT, form=ideas.SplitForm)
def split_idea(stored: StoredTry, actor: str, idea: str, name: str) -> str:
    return editing.split_idea(
        campaign=str(stored.run.campaign), idea=idea, tries=[stored.pk], name=name, actor=actor
    )


@action_on(
    Campaign, "Rename an idea of the selected campaigns", permission=CORRECT, form=ideas.RenameIdeaForm
)
def rename_idea(campaign: Campaign, actor: str, idea: str, name: str) -> str:
    return editing.change_idea(campaign=campaign.name, idea=idea, name=name, actor=actor)


@action_on(Campaign, "Merge two ideas of the selected campaigns", permission=CORRECT, form=ideas.MergeForm)
def merge_ideas(campaign: Campaign, actor: str, idea: str, into: str) -> str:
    return editing.merge_ideas(campaign=campaign.name, idea=idea, into=into, actor=actor)


@action_on(Campaign, "Undo a tagger in the selected campaigns", permission=CORRECT, form=ideas.UndoForm)
def undo_tagger(campaign: Campaign, actor: str, by: str) -> str:
    return tags.undo_tagger(campaign=campaign.name, by=by, actor=actor)
