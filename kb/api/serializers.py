from typing import Any

from rest_framework import serializers

from kb.api.fields import CommaSeparated, after_field, limit_field
from kb.engine.search import MAX_QUERY


class SearchParameters(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=MAX_QUERY, default="", allow_blank=True)
    kinds = CommaSeparated(required=False)
    campaigns = CommaSeparated(required=False)
    outcomes = CommaSeparated(required=False)
    run = serializers.CharField(required=False)
    limit = limit_field(default=20, most=100)
    offset = serializers.IntegerField(min_value=0, default=0)
    mode = serializers.ChoiceField(["words", "ranked"], default="words")
    retracted = serializers.BooleanField(default=False, help_text="Find retracted items too.")


class PageParameters(serializers.Serializer[Any]):
    after = after_field()
    limit = limit_field(default=500, most=5000)


class ItemPageParameters(PageParameters):
    limit = limit_field(default=100, most=1000)
