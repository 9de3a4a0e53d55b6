"""Takes an item's redacted text out of the files of an export."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from kb.protocol.erasing import ALL_TEXT, REDACTED, emptied, erased
from kb.protocol.names import KIND_FOLDERS

_CUT_HEADING = re.compile(r"^# .*…$", re.MULTILINE)


@dataclass(frozen=True)
class Redaction:
    run: str
    kind: str
    ref: str
    fingerprints: Collection[str]

    def applied_to(self, path: str, text: str) -> str:
        """The text of the file at `path`, or some of its lines, without what was redacted.

        Only the item's run and what was copied from it are touched: elsewhere the same words may be harmless.
        """
        if not path.startswith("research/"):
            return "\n".join(self._line(line) for line in text.split("\n"))
        _, folder, within = [*path.split("/", 2), ""][:3]
        if folder.partition("~")[0] != self.run:
            return text
        if (
            ALL_TEXT in self.fingerprints
            and within == f"folder/{dict(KIND_FOLDERS)[self.kind]}/{self.ref}.md"
        ):
            return text if text.strip() in ("", REDACTED) else f"{REDACTED}\n"
        after = erased(text, self.fingerprints)
        return text if after == text else _CUT_HEADING.sub(f"# {REDACTED}", after, count=1)

    def _line(self, line: str) -> str:
        if f'"{self.run}"' not in line:
            return line
        try:
            row = json.loads(line)
        except ValueError:  # not one of ours
            return line
        after = self._row(row) if isinstance(row, dict) else row
        return line if after == row else json.dumps(after, ensure_ascii=False)

    def _row(self, row: dict[str, Any]) -> dict[str, Any]:
        origin = row.get("from") or row
        is_the_item = [origin.get(name) for name in ("run", "kind", "ref")] == [self.run, self.kind, self.ref]
        if is_the_item and ALL_TEXT in self.fingerprints:
            return emptied(row)
        after = erased(row, self.fingerprints)
        # A title that was cut short may end in the first half of the text, which no fingerprint finds.
        return {**after, "title": REDACTED} if after != row and str(row.get("title")).endswith("…") else after
