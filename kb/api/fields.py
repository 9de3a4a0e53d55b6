"""Serializer fields for the protocol's names, times and lists."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from kb.protocol.names import NAME_PATTERN, NAME_RULE, RIG_PATTERN, RIG_RULE
from kb.protocol.times import stamp

MAX_ID = 2**63 - 1


def validated(serializer: type[serializers.BaseSerializer[Any]], data: Any) -> dict[str, Any]:
    checked = serializer(data=data)
    checked.is_valid(raise_exception=True)
    return checked.validated_data


def name_field(**options: Any) -> serializers.RegexField:
    return serializers.RegexField(
        f"^{NAME_PATTERN}$", error_messages={"invalid": f"must be {NAME_RULE}"}, **options
    )


def rig_field(**options: Any) -> serializers.RegexField:
    return serializers.RegexField(
        f"^{RIG_PATTERN}$", error_messages={"invalid": f"must be {RIG_RULE}"}, **options
    )


def after_field() -> serializers.IntegerField:
    messages = dict.fromkeys(("invalid", "min_value", "max_value"), "must be a whole number from 0")
    return serializers.IntegerField(min_value=0, max_value=MAX_ID, default=0, error_messages=messages)


def limit_field(*, default: int, most: int) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=most, default=default)


class TimeField(serializers.DateTimeField):
    def to_representation(self, value: datetime) -> str:
        return stamp(value)


@extend_schema_field({"type": "string", "description": "Comma-separated."})
class CommaSeparated(serializers.CharField):
    def to_internal_value(self, data: Any) -> list[str]:  # type: ignore[override]
        return [value.strip() for value in super().to_internal_value(data).split(",") if value.strip()]
