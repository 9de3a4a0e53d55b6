import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.test import Client

from briefings.campaigns import save_campaign
from briefings.mcp_servers import add_server
from grants.granting import grant
from grants.models import Token
from kb.models import Item
from tests.cast import created, item, note

OURS = [model for model in admin.site._registry if model._meta.app_label in ("kb", "grants", "briefings")]


def list_url(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


@pytest.fixture
def staff(django_user_model):
    user = django_user_model.objects.create_user("staff", is_staff=True)
    user.groups.add(Group.objects.get(name="Staff"))
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def one_of_everything(rig, example_run):
    save_campaign(name="next", mode="goal", actor="test")
    grant(campaign="next", reads="sum-speed", actor="test")
    add_server(name="wiki", url="https://example.org", secret="hush", actor="test")
    rig.assign("r", "next")


def test_staff_can_list_search_and_open_everything(staff, one_of_everything):
    for model in OURS:
        for suffix in ("", "?q=sum", "?q=%00", f"{model.objects.first().pk}/change/"):
            assert staff.get(list_url(model) + suffix, follow=True).status_code == 200, (model, suffix)


def test_not_even_a_superuser_changes_anything_by_hand(ui, one_of_everything):
    for model in OURS:
        pk = model.objects.first().pk
        for suffix in ("add/", f"{pk}/change/", f"{pk}/delete/"):
            assert ui.post(list_url(model) + suffix, {"post": "yes"}).status_code == 403, (
                model,
                suffix,
            )
    ui.post(
        list_url(Item),
        {"action": "delete_selected", "_selected_action": [item("note", "1").pk], "post": "yes"},
    )
    assert item("note", "1")


def test_staff_cannot_use_the_owners_pages_or_manage_users(staff):
    assert staff.get("/ui/knowledge").status_code == staff.get("/admin/auth/user/").status_code == 403


def test_only_the_owner_revokes_a_token(staff, ui, rig):
    action = {"action": "revoke", "_selected_action": [Token.objects.get().pk]}

    staff.post(list_url(Token), action)
    assert Token.objects.get().revoked_at is None
    ui.post(list_url(Token), action)
    assert Token.objects.get().revoked_at is not None


def test_item_search_uses_the_every_word_rule_with_the_filters(staff, example_run):
    page = staff.get(
        list_url(Item),
        {"q": "ÉCOLE 学习", "kind__exact": "note", "campaign__id__exact": example_run.campaign_id},
    )

    assert [found.ref for found in page.context["cl"].result_list] == ["3"]


def test_query_counts_stay_level_as_rows_grow(staff, rig, one_of_everything, count_queries):
    def counts():
        return {model: count_queries(lambda model=model: staff.get(list_url(model))) for model in OURS}

    counts()
    few = counts()
    for number in range(8):
        rig.assign(f"r{number}", f"c{number}")
        rig.report(created(f"r{number}", f"c{number}"), note(f"r{number}", 1, "words"))
        grant(campaign="next", reads=f"c{number}", actor="test")

    assert counts() == few
