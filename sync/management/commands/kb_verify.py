import json
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.template.defaultfilters import pluralize

from kb.models import Event, Item
from sync.verify import differences


class Command(BaseCommand):
    help = "Reads the events again, and reports any run, item, count or index entry that differs from them."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        found = list(differences())
        events, items = Event.objects.count(), Item.objects.count()
        if options["json"]:
            self.stdout.write(json.dumps({"events": events, "items": items, "differences": found}, indent=2))
        else:
            self.stdout.write("\n".join(found) or f"No differences in {events:,} events and {items:,} items.")
        if found:
            raise CommandError(f"{len(found):,} difference{pluralize(found)}")
