"""A tool that control or a rig offers to agents."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from kb.protocol.text import storable
from kb.protocol.wire import check_depth, checked

Answer = Mapping[str, Any]
Handler = Callable[[Any, Any], Answer]  # takes the checked arguments, and who calls


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    roles: tuple[str, ...]
    reads_only: bool
    call: Handler
    destructive: bool = False  # it may end or take away something, and not only add

    def use(self, given: object, caller: Any) -> Answer:
        check_depth(given)
        return self.call(checked(self.arguments, storable(given)), caller)
