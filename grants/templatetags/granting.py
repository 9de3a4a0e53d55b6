"""What grants add to the pages of `kb`, which cannot import this app."""

from collections.abc import Iterable
from typing import Any

from django import template

from grants.models import Grant
from kb.models import Campaign

register = template.Library()


@register.simple_tag
def with_grants(folders: Iterable[Campaign]) -> list[tuple[Campaign, list[str], list[str]]]:
    """Each folder, with the campaigns that read it and the folders that its own campaign reads."""
    grants: list[Any] = sorted(Grant.objects.values_list("campaign__name", "reads__name"))
    return [
        (
            folder,
            [reader for reader, read in grants if read == folder.name],
            [read for reader, read in grants if reader == folder.name],
        )
        for folder in folders
    ]
