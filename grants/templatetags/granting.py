"""What grants add to the pages of `kb`, which cannot import this app."""

from collections.abc import Iterable

from django import template

from grants.reading import grants_among
from kb.access import Access
from kb.models import Campaign

register = template.Library()


@register.simple_tag
def with_grants(folders: Iterable[Campaign], access: Access) -> list[tuple[Campaign, list[str], list[str]]]:
    """Each folder, with the campaigns that read it and the folders that its own campaign reads."""
    reads, read_by = grants_among(access.folders)
    return [(folder, read_by[folder.name], reads[folder.name]) for folder in folders]
