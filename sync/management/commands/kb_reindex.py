from typing import Any

from django.core.management import BaseCommand

from kb.search import rebuild_index


class Command(BaseCommand):
    help = "Builds the search index again from the items. Searches use the old index until it is done."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"Indexed {rebuild_index():,} items.")
