from typing import Any

from rest_framework import serializers

from kb.api.fields import CommaSeparated, after_field, limit_field
from kb.engine.search import MAX_QUERY
from kb.protocol.names import KINDS, OUTCOMES


class ItemSerializer(serializers.Serializer[Any]):
    """Describes what `Item.as_json` gives."""

    id = serializers.IntegerField()
    seq = serializers.IntegerField()
    campaign = serializers.CharField()
    rig = serializers.CharField()
    ledger = serializers.CharField()
    run = serializers.CharField()
    kind = serializers.ChoiceField(KINDS)
    ref = serializers.CharField()
    title = serializers.CharField()
    body = serializers.CharField()
    by = serializers.CharField()
    url = serializers.CharField(allow_null=True)
    sub = serializers.CharField(allow_null=True)
    at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    outcome = serializers.ChoiceField(OUTCOMES, allow_null=True)
    result = serializers.CharField(allow_null=True)
    link = serializers.CharField(allow_null=True, help_text="The attempt or experiment that it belongs to.")
    verdict = serializers.DictField(allow_null=True)


class ItemWithHistorySerializer(ItemSerializer):
    history = serializers.ListField(child=serializers.DictField())


class SearchParameters(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=MAX_QUERY, default="", allow_blank=True)
    kinds = CommaSeparated(required=False)
    campaigns = CommaSeparated(required=False)
    outcomes = CommaSeparated(required=False)
    run = serializers.CharField(required=False)
    limit = limit_field(default=20, most=100)
    offset = serializers.IntegerField(min_value=0, default=0)
    mode = serializers.ChoiceField(["words", "ranked"], default="words")


class TriedParameters(serializers.Serializer[Any]):
    q = serializers.CharField(help_text="An idea, in words.")
    campaigns = CommaSeparated(default=None)
    limit = limit_field(default=10, most=100)


class PageParameters(serializers.Serializer[Any]):
    after = after_field()
    limit = limit_field(default=500, most=5000)


class ItemPageParameters(PageParameters):
    limit = limit_field(default=100, most=1000)
