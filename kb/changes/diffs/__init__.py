"""What a unified diff changed. Only the standard library is used, since a git hook imports this."""

from kb.changes.diffs.files import Sort, sort_of
from kb.changes.diffs.parsing import files_in
from kb.changes.diffs.patches import digest, is_partial
from kb.changes.diffs.settings import changes_in, only_settings

__all__ = ["Sort", "changes_in", "digest", "files_in", "is_partial", "only_settings", "sort_of"]
