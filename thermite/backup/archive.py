"""A backup's format: gzipped JSON lines, which are written and read as a stream.

First comes the header. Then, for each table, a line that names it and lines that each hold an array of rows.
gzip's checksum shows a file that was cut short or changed.
"""

import contextlib
import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import IO, Any, Literal, get_args

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from kb.protocol.errors import Refusal

VERSION = 1
KeyFile = Literal["secret-key", "signing-key.pem", "encryption-key", "owner-token", "owner-password"]
KEY_FILES: tuple[KeyFile, ...] = get_args(KeyFile)

Rows = Sequence[Sequence[Any]]

_MAX_HEADER_BYTES = 2**20


class Header(BaseModel):
    thermite_backup: int
    release: str
    made_at: datetime
    migrations: list[tuple[str, str]]
    keys: dict[KeyFile, str]


class TableLayout(BaseModel):
    table: str
    columns: list[str]


def write(file: IO[bytes], lines: Iterable[Header | TableLayout | Rows]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:
        for line in lines:
            packed.write(to_json(line, bytes_mode="base64") + b"\n")


def read(file: IO[bytes]) -> tuple[Header, Iterator[tuple[TableLayout, Rows]]]:
    packed = gzip.GzipFile(fileobj=file, mode="rb")
    with _refusing("not a backup that `thermite backup` made"):
        first = from_json(packed.readline(_MAX_HEADER_BYTES))
        if first["thermite_backup"] > VERSION:
            raise Refusal("the backup is from a later release: upgrade Thermite")
        return Header.model_validate(first), _batches(packed)


def _batches(lines: Iterable[bytes]) -> Iterator[tuple[TableLayout, Rows]]:
    layout = None
    with _refusing("the backup is damaged or cut short"):
        for line in map(from_json, lines):
            if layout and isinstance(line, list):
                yield layout, line
            else:
                layout = TableLayout.model_validate(line)


@contextlib.contextmanager
def _refusing(message: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError, KeyError):
        raise Refusal(message) from None
