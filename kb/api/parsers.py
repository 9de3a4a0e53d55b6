from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import BaseParser

from kb.protocol.text import storable
from kb.protocol.wire import load_object


class ExactJSONParser(BaseParser):
    """A JSON object of bounded depth, as it was sent, for a body whose signature is checked."""

    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        return load_object(stream.read())


class JSONParser(ExactJSONParser):
    """The same, with U+FFFD for what a database would refuse."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        return storable(super().parse(stream))
