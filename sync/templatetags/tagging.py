"""What tags add to the page of an item, whose app cannot import this one."""

from typing import Any

from django import template

from kb.models import Item
from kb.tried import try_of
from sync.pages.ideas import RetagForm
from sync.tagging.editing import folder_of

register = template.Library()


@register.simple_tag
def tags_of(item: Item) -> dict[str, Any] | None:
    if not (one := try_of(item)):
        return None
    folder = folder_of(one.campaign)
    ideas = [folder.ideas[key] for key in one.ideas if key in folder.ideas]
    denied = {key: folder.ideas[key].name if key in folder.ideas else key for key in one.denied}
    return {
        "try": one,
        "folder": folder,
        "ideas": ideas,
        "denied": list(denied.items()),
        "form": RetagForm(initial=item.tag),
    }
