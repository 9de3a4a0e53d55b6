"""Who reads which folder."""

from collections import defaultdict
from collections.abc import Collection

from grants.models import Grant
from kb.models import Campaign
from kb.protocol.answers import FolderCounts
from kb.protocol.names import KINDS
from kb.protocol.times import stamp


def readable_folders(campaign: str) -> list[str]:
    """The folders that a campaign's agents may read, its own first."""
    return Grant.objects.readable_by(campaign)


def readers_of(campaign: str) -> list[str]:
    return sorted(Grant.objects.filter(reads__name=campaign).values_list("campaign__name", flat=True))


def grants_among(among: Collection[str] | None) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """For any of these campaigns: the others that it reads, and those that read it. None is all."""
    reads, read_by = defaultdict(list), defaultdict(list)
    for reader, read in sorted(Grant.objects.values_list("campaign__name", "reads__name")):
        if among is None or (reader in among and read in among):
            reads[reader].append(read)
            read_by[read].append(reader)
    return reads, read_by


def folders(among: Collection[str] | None = None, *, archived: bool = False) -> list[FolderCounts]:
    """The folders with their counts and grants, by name. Given `among`, no other folder is named."""
    known = Campaign.objects.filter(run_count__gt=0)
    known = known if among is None else known.filter(name__in=among)
    reads, read_by = grants_among(among)
    return [
        {
            "campaign": folder.name,
            "counts": {kind: folder.counts.get(kind, 0) for kind in KINDS},
            "journal": folder.journal,
            "items": folder.item_count,
            "runs": folder.run_count,
            "updated_at": stamp(folder.updated_at) if folder.updated_at else None,
            "read_by": read_by[folder.name],
            "reads": reads[folder.name],
            "mode": folder.mode,
            **({"archived": True} if folder.archived_at else {}),  # type: ignore[typeddict-item]
        }
        # Sorted here, because the databases' collations disagree about punctuation.
        for folder in sorted(known if archived else known.listed(), key=str)
    ]
