"""How routes describe themselves in the OpenAPI document."""

from functools import cache
from typing import Any, TypeVar

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import inline_serializer
from pydantic import ConfigDict, RootModel
from rest_framework import serializers

Shape = TypeVar("Shape")

_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}


class Schema(AutoSchema):
    """Adds the error that every route may answer with."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            refusal = {
                "description": "Refused, with the reason.",
                "content": {"application/json": {"schema": _ERROR}},
            }
            operation["responses"]["4XX"] = refusal
        return operation


def answer(name: str, /, **fields: Any) -> serializers.Serializer[Any]:
    """Describes an answer that is a plain object of these fields."""
    return inline_serializer(name, fields)


class _Body(RootModel[Shape]):
    model_config = ConfigDict(defer_build=True)  # only the OpenAPI document needs it


@cache
def described(shape: type) -> type:
    """Describes an answer by its TypedDict."""
    return type(f"{shape.__name__}Body", (_Body[shape],), {})  # type: ignore[valid-type]
