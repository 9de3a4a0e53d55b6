import re

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.urls import reverse

from grants import audit
from grants.models import Token
from grants.tokens import token_in
from kb.models import Rig
from kb.protocol.signing import Signer, new_private_pem
from tests.cast import api_client, created, token
from tests.pages import words

SECRET = re.compile(r"thm_[\w-]{40,}")


@pytest.mark.parametrize(
    ("url", "fields", "role"),
    [
        ("/ui/rigs", {"rig": "rig-new"}, "rig"),
        ("/ui/rigs/rig-c/token", {}, "rig"),
        ("/ui/tokens", {"name": "ci", "role": "reader"}, "reader"),
        ("/ui/connect", {}, "operator"),
    ],
)
def test_a_new_secret_works_and_is_kept_nowhere(ui, rig, url, fields, role):
    response = ui.post(url, fields)
    (secret,) = set(SECRET.findall(response.text))
    assert token_in(f"Bearer {secret}").role == role
    assert "no-store" in response["Cache-Control"]
    assert set(response.cookies) <= {"csrftoken"}
    assert all(name.startswith("_auth") for name in Session.objects.get().get_decoded())
    assert not SECRET.search(ui.get(url.removesuffix("/rig-c/token")).text)


def test_a_rig_is_not_enrolled_twice(ui, rig):
    assert "rig-c is enrolled already" in words(ui.post("/ui/rigs", {"rig": "rig-c"}))


def test_a_changed_key_is_shown_and_accepted(ui, rig):
    rig.report(created("r", "c"))
    rig.signer = Signer(new_private_pem())
    assert rig.send(rig.signed([])).status_code == 409
    offered = Rig.objects.get().offered_fingerprint
    assert f"signs with another key, {offered}" in words(ui.get("/ui/rigs"))
    assert "Not changed." in words(ui.post("/ui/rigs/rig-c/key", {"fingerprint": "0" * 16}, follow=True))
    ui.post("/ui/rigs/rig-c/key", {"fingerprint": offered})
    assert rig.send(rig.signed([])).status_code == 200


def test_a_revoked_token_stops_working_and_the_audit_log_says_who_did_it(ui, rig):
    ui.post(f"/ui/tokens/{token_in(f'Bearer {rig.token}').pk}/revoke")
    assert token_in(f"Bearer {rig.token}") is None
    response = ui.get("/ui/audit", {"action": "token_revoked"})
    assert [entry.actor for entry in response.context["page"]] == ["owner:ui"]


def test_the_audit_log_names_loops_and_staff_in_words(ui):
    for actor in ("loop:gpu-2: lm", "staff:guest", "rig:rig-a"):
        audit.record(actor=actor, action="kb_import")

    said = words(ui.get("/ui/audit"))

    assert all(f"by {who}" in said for who in ("gpu-2: lm (a loop)", "guest (staff)", "rig-a (a rig)"))


def test_a_token_is_listed_with_its_scope_prefix_and_last_use(ui, owner, rig):
    rig.report(created("r", "c"))
    loop = token("loop", campaign="c")
    viewer = token("viewer", campaigns=["c"])
    api_client(loop).get("/v1/kb/folders")

    said = words(ui.get("/ui/tokens"))

    assert f"loop c, and the folders that it reads {loop[:10]}… made a moment ago used a moment ago" in said
    assert f"viewer c {viewer[:10]}… made a moment ago no use noted" in said
    used = {one["role"]: bool(one["used_at"]) for one in owner.get("/v1/tokens").json()["tokens"]}
    assert (used["rig"], used["loop"], used["viewer"]) == (True, True, False)


def test_every_folder_beside_a_single_one_grants_nothing(ui, example_run):
    both = {"name": "ada", "role": "viewer", "every_folder": "on", "folders": "sum-speed"}

    for page in ("tokens", "colleagues"):
        assert "not both" in ui.post(reverse(page), both).text
    assert not Token.objects.filter(name="ada")
    assert not User.objects.filter(username="ada")


def test_what_was_left_in_another_roles_hidden_field_is_no_error(ui):
    left = {"name": "ci", "campaign": "Not A Name", "folders": "gone"}

    assert "A name is" in ui.post(reverse("tokens"), {**left, "role": "loop"}).text
    assert "The token for ci" in ui.post(reverse("tokens"), {**left, "role": "operator"}).text
