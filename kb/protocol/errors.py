"""The errors that an action raises for its caller to read."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the commit hook imports this module, and must start quickly
    from pydantic import ValidationError


class Refusal(Exception):
    """A request that cannot be met. Pages, REST, MCP and the command line each show `message`."""

    status = 400

    def __init__(self, message: str, *, status: int | None = None, **extra: Any) -> None:
        super().__init__(message)
        self.message = message
        self.status = status or self.status
        self.extra = extra

    def as_json(self) -> dict[str, Any]:
        return {"error": self.message, **self.extra}


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


def first_problem(error: "ValidationError") -> str:
    """`<where>: <message>` for the first field that failed, such as `briefing.0.text: …`."""
    problem = error.errors(include_url=False, include_input=False)[0]
    message = problem["msg"].removeprefix("Value error, ")
    where = ".".join(str(part) for part in problem["loc"])
    return f"{where}: {message}" if where else message
