"""Carries control's commands to the harness, and the harness's answers back."""

from urllib.parse import quote

from kb.protocol.errors import Refusal
from thermite.rig.log import log
from thermite.rig.supervisor.links import Links


def deliver_commands(links: Links) -> int:
    """Returns how many there were. One whose answer is lost comes again, and is not applied again."""
    route = f"/v1/rigs/{links.rig}/commands"
    pending = links.control.get(f"{route}/pending")["commands"]
    for command in pending:
        envelope = command["envelope"]
        result = links.harness.post("/v1/commands", command)
        log(f"command {result['status']}", id=envelope["id"], kind=envelope.get("kind"), **result["outcome"])
        try:
            links.control.post(f"{route}/{quote(str(envelope['id']), safe='')}/ack", result)
        except Refusal as refusal:
            if refusal.status != 404:  # it was cancelled, expired or answered in the meantime
                raise
    return len(pending)


def fetch_servers(links: Links) -> None:
    links.harness.post("/v1/mcp-servers", links.control.get(f"/v1/rigs/{links.rig}/mcp-servers"))
