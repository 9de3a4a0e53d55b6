"""Turns the store that the environment names into one from before four kinds were items, for the backfill."""

from thermite.startup import load_django

NEWER_KINDS = ("run", "trial", "doc", "hypothesis")


def forget_newer_kinds() -> None:
    from django.db.models import QuerySet

    from kb.models import Campaign, Item, Ledger, SeqCounter
    from kb.protocol.names import KINDS
    from kb.search import index

    with SeqCounter.locked():
        before = index.count()
        newer = QuerySet[Item](Item).filter(kind__in=NEWER_KINDS)
        index.remove(list(newer.values_list("pk", flat=True)))
        newer.only("pk").delete()
        for folder in Campaign.objects.all():
            folder.counts = {kind: count for kind, count in folder.counts.items() if kind not in NEWER_KINDS}
            folder.save()
        Ledger.objects.update(kinds=[kind for kind in KINDS if kind not in NEWER_KINDS])
        print(f"kept {index.count()} of {before} items")


if __name__ == "__main__":
    load_django()
    forget_newer_kinds()
