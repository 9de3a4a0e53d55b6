import pytest
from django.contrib.auth.models import User

from grants.owner import password_file
from tests.pages import words


@pytest.fixture
def sign_in(client, db):
    User.objects.create_superuser("owner", password="right")
    return lambda password, **more: client.post("/login", {"username": "owner", "password": password, **more})


def test_signing_in_leads_to_knowledge_and_signing_out_ends_it(client, sign_in):
    assert "Not signed in." in words(sign_in("wrong"))
    assert sign_in("right", next="https://example.org/").url == "/"
    assert client.get("/", follow=True).redirect_chain == [("/ui/overview", 302)]
    client.post("/logout")
    assert client.get("/ui/knowledge").url == "/login?next=/ui/knowledge"


def test_the_passwords_path_is_told_only_on_controls_own_machine(client, db):
    assert str(password_file()) in words(client.get("/login"))
    elsewhere = words(client.get("/login", REMOTE_ADDR="192.0.2.7"))
    assert "owner-password" in elsewhere
    assert str(password_file()) not in elsewhere


def test_five_wrong_passwords_lock_signing_in(sign_in):
    for _ in range(5):
        sign_in("wrong")
    assert "Too many tries" in words(sign_in("right"))


def test_a_colleague_at_the_same_address_neither_locks_the_owner_out_nor_lifts_the_lock(sign_in):
    User.objects.create_user("ada", password="hers")
    for _ in range(5):
        sign_in("wrong", username="bob")
    assert sign_in("right").status_code == 302

    for _ in range(5):
        sign_in("wrong")
        assert sign_in("hers", username="ada").status_code == 302
    assert "Too many tries" in words(sign_in("right"))


@pytest.mark.parametrize("field", ["username", "password", "next", "other"])
@pytest.mark.parametrize("junk", ["a\x00b", "é" * 5000], ids=["nul", "long"])
def test_junk_in_the_form_is_a_failed_sign_in(client, sign_in, field, junk):
    fields = {"username": "owner", "password": "wrong", field: junk}
    assert client.post("/login", fields, query_params={field: junk}).status_code == 200


def test_staff_are_pointed_to_the_admin(client, db):
    client.force_login(User.objects.create_user("staff", is_staff=True))
    response = client.get("/ui/knowledge")
    assert response.status_code == 403
    assert "Go to the admin" in words(response)


def test_a_demo_is_marked(ui, settings):
    assert "Demo." not in words(ui.get("/ui/runs"))
    settings.THERMITE_DEMO = True
    assert words(ui.get("/ui/runs")).startswith("Demo.")
