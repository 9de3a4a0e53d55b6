"""The owner's corrections. Each is an event in control's own ledger, from which items are marked.

An action on a run, a rig or a campaign returns what to tell the owner.
"""

from sync.corrections.moving import archive, move_run
from sync.corrections.redacting import Redacted, redact
from sync.corrections.removing import remove_rig
from sync.corrections.renaming import rename_run
from sync.corrections.retracting import (
    Impact,
    impact_of,
    reinstate,
    reinstate_run,
    require_run,
    retract,
    retract_run,
    said_reinstated,
    said_retracted,
)

__all__ = [
    "Impact",
    "Redacted",
    "archive",
    "impact_of",
    "move_run",
    "redact",
    "reinstate",
    "reinstate_run",
    "remove_rig",
    "rename_run",
    "require_run",
    "retract",
    "retract_run",
    "said_reinstated",
    "said_retracted",
]
