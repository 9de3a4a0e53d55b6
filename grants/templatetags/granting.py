"""What grants add to the pages of `kb`, which cannot import this app."""

from collections.abc import Iterable

from django import template

from grants.models import Grant
from kb.access import Access
from kb.models import Campaign

register = template.Library()


@register.simple_tag
def with_grants(folders: Iterable[Campaign], access: Access) -> list[tuple[Campaign, list[str], list[str]]]:
    """Each folder, with the campaigns that read it and the folders that its own campaign reads."""
    pairs = Grant.objects.values_list("campaign__name", "reads__name")
    grants = sorted(pair for pair in pairs if all(map(access.may_read, pair)))
    return [
        (
            folder,
            [reader for reader, read in grants if read == folder.name],
            [read for reader, read in grants if reader == folder.name],
        )
        for folder in folders
    ]
