import stat

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.core import serializers
from django.test import RequestFactory

from grants import owner as account
from grants.models import AuditEntry, Token
from grants.tokens import revoke_token, token_in
from tests.cast import api_client


def test_a_token_is_shown_once_kept_as_a_hash_and_can_be_revoked(owner):
    response = owner.post("/v1/tokens", {"role": "owner", "name": "laptop"})
    made = response.json()
    client = api_client(made["token"])

    assert (response.status_code, made["role"], made["name"]) == (201, "owner", "laptop")
    assert made["token"] not in serializers.serialize(
        "json", [*Token.objects.all(), *AuditEntry.objects.all()]
    )
    assert made["token"] not in client.get("/v1/tokens").text
    assert owner.delete(f"/v1/tokens/{made['id']}").status_code == 200
    assert client.get("/v1/tokens").status_code == 401
    assert owner.delete(f"/v1/tokens/{made['id']}").status_code == 404


def test_a_rigs_token_comes_only_from_enrolling(owner):
    assert owner.post("/v1/tokens", {"role": "rig", "name": "x"}).json()["error"].startswith("role: ")


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("ok-1", 201),
        ("rig-c", 409),
        ("imported", 409),
        ("a", 400),
        ("-ab", 400),
        ("Rig", 400),
        ("r" * 41, 400),
    ],
)
def test_enrolling_takes_a_free_well_formed_name(owner, rig, name, status):
    assert owner.post("/v1/rigs", {"rig": name}).status_code == status


def test_a_rigs_new_token_ends_its_old_one(owner, rig):
    fresh = api_client(owner.post("/v1/rigs/rig-c/token").json()["token"])

    assert fresh.get("/v1/rigs/rig-c/commands/pending").status_code == 200
    assert rig.client.get("/v1/rigs/rig-c/commands/pending").status_code == 401


@pytest.mark.django_db
def test_the_first_start_makes_the_owner_and_later_ones_change_nothing(settings, tmp_path):
    settings.THERMITE_CONTROL_DIR = tmp_path

    password = account.ensure_account()
    account.ensure_token()
    secret = account.token_file().read_text()
    account.ensure_token()

    assert account.ensure_account() is None
    assert authenticate(RequestFactory().post("/"), username="owner", password=password).is_superuser
    assert account.token_file().read_text() == secret
    assert Token.objects.get() == token_in(f"Bearer {secret}")
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.django_db
def test_a_revoked_owner_token_is_replaced_at_the_next_start(settings, tmp_path):
    settings.THERMITE_CONTROL_DIR = tmp_path
    account.ensure_token()
    revoked = account.token_file().read_text()
    revoke_token(pk=Token.objects.get().pk, actor="test")

    account.ensure_token()

    assert token_in(f"Bearer {revoked}") is None
    assert token_in(f"Bearer {account.token_file().read_text()}").role == "owner"


@pytest.mark.django_db
@pytest.mark.parametrize("box", ["is_superuser", "is_active"])
def test_the_only_owner_whose_box_was_unticked_is_restored_at_the_next_start(settings, tmp_path, box):
    settings.THERMITE_CONTROL_DIR = tmp_path
    password = account.ensure_account()
    User.objects.update(**{box: False})

    assert account.ensure_account() is None
    assert authenticate(RequestFactory().post("/"), username="owner", password=password).is_superuser
    assert AuditEntry.objects.filter(action="owner_restored").count() == 1
