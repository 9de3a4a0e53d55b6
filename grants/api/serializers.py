from typing import Any

from rest_framework import serializers

from grants.models import Token
from grants.tokens import ISSUED_ROLES
from kb.api.fields import TimeField, limit_field, name_field, rig_field
from kb.models import Rig


class NewToken(serializers.Serializer[Any]):
    role = serializers.ChoiceField([role.value for role in ISSUED_ROLES])
    name = serializers.CharField(max_length=80)
    campaign = name_field(required=False, help_text="A loop's own campaign.")
    campaigns = serializers.ListField(
        child=name_field(), required=False, max_length=1000, help_text="A viewer's folders; all by default."
    )


class TokenSerializer(serializers.ModelSerializer[Token]):
    created_at = TimeField()
    used_at = TimeField(source="last_use", allow_null=True)
    campaign = serializers.CharField(source="campaign.name", allow_null=True)
    campaigns = serializers.ListField(child=serializers.CharField(), allow_null=True)

    class Meta:
        model = Token
        fields = ["id", "role", "name", "created_at", "used_at", "prefix", "campaign", "campaigns"]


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


class FolderListParameters(serializers.Serializer[Any]):
    archived = serializers.BooleanField(default=False, help_text="List archived campaigns too.")
