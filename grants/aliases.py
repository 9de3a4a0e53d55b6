"""The owner says that several names mean one setting. That holds for every reader of the folder."""

from collections.abc import Sequence

from django.db import transaction

from grants import audit
from kb.models import Campaign
from kb.protocol.errors import Refusal
from kb.protocol.text import one_line, storable
from kb.text.names import setting_key

MAX_NAME = 200
MAX_NAMES = 500  # of one campaign


@transaction.atomic
def set_aliases(*, campaign: str, names: Sequence[str], actor: str) -> list[list[str]]:
    """Joins `names`, and the aliases that they have, into one setting. A single name loses its aliases.

    Returns all of the campaign's lists of names.
    """
    folder = Campaign.objects.select_for_update().get(pk=Campaign.objects.require(campaign).pk)
    names = [one_line(storable(name)) for name in names]
    if not names or not all(any(map(str.isalnum, name)) and len(name) <= MAX_NAME for name in names):
        raise Refusal(f"names: must be one or more names of settings, each of at most {MAX_NAME} characters")
    keys = set(map(setting_key, names))
    touched = [group for group in folder.aliases if not keys.isdisjoint(map(setting_key, group))]
    earlier = [name for group in touched for name in group]
    joined = (
        [name for name in earlier if setting_key(name) not in keys] if len(names) == 1 else [*earlier, *names]
    )
    joined = list(dict.fromkeys(joined))
    aliases = [group for group in folder.aliases if group not in touched] + (
        [joined] if len(joined) > 1 else []
    )
    if sum(map(len, aliases)) > MAX_NAMES:
        raise Refusal(f"names: a campaign holds at most {MAX_NAMES} aliases")
    if sorted(aliases) != sorted(folder.aliases):
        folder.aliases = aliases
        folder.save(update_fields=["aliases"])
        audit.record(actor=actor, action="kb_aliases_set", campaign=folder.name, names=names)
    return folder.aliases
