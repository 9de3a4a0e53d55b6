"""Small JSON files that outlive a process. Each carries the version of its format."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from kb.protocol.errors import Refusal, first_problem
from kb.protocol.secrets import write_secret


class StateFile(BaseModel):
    v: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise Refusal(f"cannot read {path}: {first_problem(error)}") from None

    def save(self, path: Path) -> None:
        write_secret(path, self.model_dump_json(indent=2))
