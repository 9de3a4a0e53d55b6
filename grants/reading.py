"""Who reads which folder."""

from collections import defaultdict
from typing import Any

from grants.models import Grant
from kb.models import Campaign
from kb.protocol.names import KINDS
from kb.protocol.times import stamp


def readable_folders(campaign: str) -> list[str]:
    """The folders that a campaign's agents may read, its own first."""
    granted = Grant.objects.filter(campaign__name=campaign).values_list("reads__name", flat=True)
    return [campaign, *sorted(granted)]


def readers_of(campaign: str) -> list[str]:
    return sorted(Grant.objects.filter(reads__name=campaign).values_list("campaign__name", flat=True))


def folders() -> list[dict[str, Any]]:
    """Every folder with its counts and grants, by name."""
    reads, read_by = defaultdict(list), defaultdict(list)
    for reader, read in sorted(Grant.objects.values_list("campaign__name", "reads__name")):
        reads[reader].append(read)
        read_by[read].append(reader)
    return [
        {
            "campaign": folder.name,
            "counts": {kind: folder.counts.get(kind, 0) for kind in KINDS},
            "journal": folder.journal,
            "items": folder.item_count,
            "runs": folder.run_count,
            "updated_at": folder.updated_at and stamp(folder.updated_at),
            "read_by": read_by[folder.name],
            "reads": reads[folder.name],
            "mode": folder.mode,
        }
        # Sorted here, because the databases' collations disagree about punctuation.
        for folder in sorted(Campaign.objects.filter(run_count__gt=0), key=str)
    ]
