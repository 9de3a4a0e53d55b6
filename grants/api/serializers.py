from typing import Any

from rest_framework import serializers

from grants.models import Token
from grants.tokens import ISSUED_ROLES
from kb.api.fields import TimeField, limit_field, rig_field
from kb.models import Rig


class NewToken(serializers.Serializer[Any]):
    role = serializers.ChoiceField([role.value for role in ISSUED_ROLES])
    name = serializers.CharField(max_length=80)


class TokenSerializer(serializers.ModelSerializer[Token]):
    created_at = TimeField()

    class Meta:
        model = Token
        fields = ["id", "role", "name", "created_at"]


class NewRig(serializers.Serializer[Any]):
    rig = rig_field()


class RigTokenSerializer(NewRig):
    token = serializers.CharField(help_text="Shown once.")


class RigSerializer(serializers.ModelSerializer[Rig]):
    id = serializers.CharField(source="name")
    rig = serializers.CharField(source="name")
    enrolled_at = TimeField()
    last_seen_at = TimeField(allow_null=True)

    class Meta:
        model = Rig
        fields = ["id", "rig", "enrolled_at", "last_seen_at", "fingerprint", "offered_fingerprint"]


class FingerprintParameters(serializers.Serializer[Any]):
    fingerprint = serializers.CharField(
        help_text="The first 16 hex digits of the SHA-256 of the key's PEM text."
    )


class AuditParameters(serializers.Serializer[Any]):
    limit = limit_field(default=100, most=5000)
    action = serializers.CharField(required=False)


class FolderSerializer(serializers.Serializer[Any]):
    campaign = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    journal = serializers.IntegerField()
    items = serializers.IntegerField()
    runs = serializers.IntegerField()
    updated_at = serializers.DateTimeField(allow_null=True)
    read_by = serializers.ListField(child=serializers.CharField())
    reads = serializers.ListField(child=serializers.CharField())
    mode = serializers.CharField(allow_null=True)
