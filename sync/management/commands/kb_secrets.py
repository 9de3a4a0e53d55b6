import json
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from sync.corrections.stored_secrets import stored_secrets


class Command(BaseCommand):
    help = "Lists the well-known secrets in what is stored already. It prints none of them whole."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print JSON.")
        parser.add_argument("--redact", action="store_true", help="Erase each from its item, for good.")

    def handle(self, *args: Any, **options: Any) -> None:
        found = list(stored_secrets(redacting=options["redact"]))
        if options["json"]:
            self.stdout.write(json.dumps({"secrets": [one._asdict() for one in found]}, indent=2))
        else:
            self.stdout.write("\n".join(map(str, found)) or "No well-known secret is stored.")
        if left := sum(not one.erased for one in found):
            raise CommandError(f"{left:,} found: change those keys, and erase them with --redact")
