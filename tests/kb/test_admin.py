import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from briefings.campaigns import save_campaign
from briefings.mcp_servers import add_server
from grants.granting import grant
from grants.models import AuditEntry, Grant, Token
from kb.models import Campaign, Item, Ledger, Rig, Run
from kb.protocol.signing import Signer, new_private_pem
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from sync.models import JobRun
from tests.cast import created, item, note
from tests.sync.imports.logs import table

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


def allow(codename):
    User.objects.get(username="staff").user_permissions.add(Permission.objects.get(codename=codename))


def act(client, action, row, **fields):
    chosen = {"action": action, "_selected_action": [row.pk]}
    return client.post(list_url(type(row)), chosen | fields, follow=True).text


def test_staff_grant_and_revoke_only_by_permission(staff, one_of_everything):
    speed, later = Campaign.objects.get(name="sum-speed"), Campaign.objects.get(name="next")
    granted = Grant.objects.filter(campaign=speed)

    act(staff, "grant_folder", speed, reads=later.pk, confirmed="yes")
    assert not granted.exists()
    allow("add_grant")
    assert "The folder that they may read" in act(staff, "grant_folder", speed)
    assert "may now read" in act(staff, "grant_folder", speed, reads=later.pk, confirmed="yes")
    assert granted.get().granted_by == "staff:staff"

    act(staff, "revoke_grant", granted.get())
    allow("delete_grant")
    assert "no longer read" in act(staff, "revoke_grant", granted.get())


def test_staff_accept_a_key_by_permission_and_only_the_one_that_they_name(staff, rig, example_run):
    rig.signer = Signer(new_private_pem())
    rig.send(rig.signed([]))
    offering = Rig.objects.get(name=rig.name)
    allow("accept_rig_key")

    assert "not that of the key" in act(staff, "accept_rig_key", offering, fingerprint="0f", confirmed="yes")
    act(staff, "accept_rig_key", offering, fingerprint=offering.offered_fingerprint, confirmed="yes")

    assert rig.report() == {"added": 0}


def test_staff_correct_by_permission_and_with_a_reason(staff, example_run):
    act(staff, "retract", item("note", "1"), why="wrong", confirmed="yes")
    assert item("note", "1").retracted is None
    allow("correct_item")

    assert "This is needed" in act(staff, "retract", item("note", "1"), confirmed="yes")
    act(staff, "retract", item("note", "1"), why="wrong", confirmed="yes")
    act(staff, "redact", item("note", "2"), why="private", everything="on", confirmed="yes")
    act(staff, "retract_run", example_run, why="broken", confirmed="yes")

    assert item("note", "1").retracted["by"] == "staff:staff"
    assert item("note", "2").title == "[redacted]"
    assert Run.objects.get().retracted["why"] == "broken"


def said_by(client, action, *rows, **fields):
    chosen = {"action": action, "_selected_action": [row.pk for row in rows], "why": "so", "confirmed": "yes"}
    page = client.post(list_url(type(rows[0])), chosen | fields, follow=True)
    return [(message.level_tag, message.message) for message in page.context["messages"]]


def test_an_action_that_changes_nothing_says_so_and_names_the_row_as_its_list_does(ui, example_run):
    one, campaign = item("note", "1"), example_run.campaign
    other = Campaign.objects.create(name="other")
    for action, row, name, fields in [
        ("retract", one, f"Item {one.pk}", {}),
        ("reinstate", one, f"Item {one.pk}", {}),
        ("redact", one, f"Item {one.pk}", {"everything": "on"}),
        ("retract_run", example_run, "Run sum-1", {}),
        ("reinstate_run", example_run, "Run sum-1", {}),
        ("grant_folder", campaign, "Campaign sum-speed", {"reads": other.pk}),
        ("archive", campaign, "Campaign sum-speed", {}),
        ("unarchive", campaign, "Campaign sum-speed", {}),
    ]:
        assert said_by(ui, action, row, **fields)[0][0] == "success", action
        assert said_by(ui, action, row, **fields) == [("warning", f"{name}: there was nothing to change.")]
    assert said_by(ui, "move_run", example_run, to="other")[0][1].startswith("Run sum-1: ")
    assert f'<td class="field-id">{one.pk}</td>' in ui.get(list_url(Item)).text


def test_a_second_superuser_is_audited_by_name_with_what_was_moved_and_revoked(client, rig):
    client.force_login(User.objects.create_superuser("ada"), "django.contrib.auth.backends.ModelBackend")
    import_log(ImportRequest(name="log.tsv", content=table().encode(), campaign="lm", actor="test"))

    client.post(f"/ui/runs/{Run.objects.get().pk}/move", {"to": "vision"})
    said_by(client, "revoke", Token.objects.get())

    moved, revoked = AuditEntry.objects.filter(actor="superuser:ada").order_by("pk")
    assert (moved.details["campaign"], moved.details["to"]) == ("lm", "vision")
    assert (revoked.details["name"], revoked.details["role"]) == ("rig-c", "rig")
    assert "by ada (a superuser)" in client.get(reverse("audit")).text


def test_making_staff_and_giving_permissions_is_audited(ui):
    password = dict.fromkeys(["password1", "password2"], "a long enough password")
    ui.post("/admin/auth/user/add/", {"username": "ada", "usable_password": "true", **password})
    ada, group = User.objects.get(username="ada"), Group.objects.get()
    granting = Permission.objects.get(codename="add_grant").pk
    joined = {"date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
    rights = {"is_active": "on", "is_staff": "on", "groups": group.pk, "user_permissions": granting}
    ui.post(f"/admin/auth/user/{ada.pk}/change/", {"username": "ada", **rights, **joined})
    ui.post(f"/admin/auth/group/{group.pk}/change/", {"name": "Staff", "permissions": granting})
    ui.post(f"/admin/auth/user/{ada.pk}/delete/", {"post": "yes"})

    entries = dict(AuditEntry.objects.order_by("pk").values_list("action", "details"))
    assert list(entries) == ["user_added", "user_changed", "group_changed", "user_removed"]
    changed = [entries["user_changed"][name] for name in ("name", "status", "groups", "permissions")]
    assert changed == ["ada", ["staff"], ["Staff"], ["add_grant"]]
    assert entries["group_changed"]["permissions"] == ["add_grant"]


def test_staff_see_only_the_host_of_an_mcp_server(staff):
    server = add_server(name="wiki", url="https://example.org/plum/mcp?key=plum", actor="test")
    page = list_url(type(server))

    for text in (staff.get(page).text, staff.get(f"{page}{server.pk}/change/").text):
        assert ("example.org" in text, "plum" in text) == (True, False)
    assert not staff.get(page, {"q": "plum"}).context["cl"].result_list
    assert staff.get(page, {"url__contains": "plum"}).status_code == 400


def test_a_campaign_links_to_its_runs_and_on_to_their_items_and_pages(staff, ui, rig, example_run):
    rig.start("other", "other")
    runs = f"{list_url(Run)}?campaign__id__exact={example_run.campaign_id}"
    items = f"{list_url(Item)}?run__id__exact={example_run.pk}"

    assert runs in staff.get(list_url(Campaign)).text
    assert items in staff.get(runs).text
    assert {found.run for found in staff.get(items).context["cl"].result_list} == {example_run}
    its_page = f"{list_url(Run)}{example_run.pk}/change/"
    assert [f"/ui/runs/{example_run.pk}" in who.get(its_page).text for who in (ui, staff)] == [True, False]


def test_a_filter_takes_any_value_and_a_bad_one_is_no_error(staff, example_run):
    def listed(model, query):
        return staff.get(f"{list_url(model)}?{query}").context["cl"].result_list

    assert {entry.action for entry in listed(AuditEntry, "action=rig_enrolled")} == {"rig_enrolled"}
    assert not listed(Item, "campaign__id__exact=999")
    for bad in (
        "campaign__id__exact=abc",
        "run__id__exact=abc",
        "kind__exact=%00",
        f"run__id__exact={10**30}",
    ):
        assert staff.get(f"{list_url(Item)}?q=sum&{bad}", follow=True).status_code == 200


def test_health_shows_lag_failures_and_the_embedding_backlog(staff, example_run):
    Ledger.objects.update(stored_through=1036)
    now = timezone.now()
    JobRun.objects.create(
        name="backfill", last_run_at=now, seconds=1, failures=2, last_failed_at=now, last_error="no disk"
    )

    page = staff.get("/admin/health/")

    assert page.context["backlog"] == 22
    for said in ("<strong>1,000</strong>", "failing (2 in a row)", "no disk", "never run"):
        assert said in page.text
    assert Client().get("/admin/health/").status_code == 302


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
