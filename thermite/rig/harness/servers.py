"""The other MCP servers that campaigns name for their agents."""

from pathlib import Path

from pydantic import BaseModel

from thermite.rig.state_files import StateFile


class Server(BaseModel):
    name: str
    url: str
    headers: dict[str, str] = {}
    agents: list[str] = []
    campaigns: dict[str, list[str]] = {}  # the kinds of agent that each campaign names it for


class ServerList(StateFile):
    servers: list[Server] = []


class Servers:
    """Kept on disk, so that trials have them while control is away."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._list = ServerList.load(path) or ServerList()

    def replace(self, servers: ServerList) -> None:
        if servers != self._list:
            servers.save(self._path)
            self._list = servers

    def named_for(self, *, campaign: str, role: str) -> list[Server]:
        return [server for server in self._list.servers if role in server.campaigns.get(campaign, ())]
