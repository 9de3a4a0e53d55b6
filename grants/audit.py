"""The audit log: who changed what."""

from typing import Any

from django.db.models import QuerySet

from grants.models import AuditEntry
from kb.protocol.text import storable
from kb.wakeups import announce

# Who acts, by the way they came in. These are also a command's `issued_by`.
OWNER_UI = "owner:ui"
OWNER_API = "owner:api"
OWNER_MCP = "owner:mcp"
AGENT_MCP = "agent:mcp"
CONTROL = "control"


def record(*, actor: str, action: str, **details: Any) -> None:
    QuerySet[AuditEntry](AuditEntry).bulk_create(
        [AuditEntry(actor=actor, action=action, details=storable(details))]
    )
    announce()  # wakes the waiting rigs, since commands, grants and corrections are all audited
