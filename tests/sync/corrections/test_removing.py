from django.contrib.auth.models import Permission, User
from django.test import Client

from briefings.models import Command
from grants.models import AuditEntry
from kb.models import Rig
from tests.cast import ReportingRig, api_client
from tests.pages import words


def test_a_removed_rig_is_cut_off_and_leaves_the_lists_and_its_research_stays(owner, ui, rig, run):
    waiting = rig.assign("sum-2", "sum")
    assert "rig-c" in words(ui.get("/ui/rigs"))

    assert "Rig rig-c is removed" in words(ui.post("/ui/rigs/rig-c/remove", follow=True))

    assert "No rigs yet" in words(ui.get("/ui/rigs"))
    assert owner.get("/v1/rigs").json()["rigs"] == []
    assert rig.send(rig.signed([])).status_code == 401
    assert Command.objects.get(pk=waiting.pk).cancelled
    [listed] = owner.get("/v1/kb/summary").json()["runs"]
    assert (listed["status"], listed["tries"]) == ("removed", 2)
    assert "Pause" not in words(ui.get(f"/ui/runs/{run.pk}"))
    assert AuditEntry.objects.get(action="rig_removed").details == {"rig": "rig-c"}
    assert [owner.delete(f"/v1/rigs/{name}").status_code for name in ("rig-c", "imported")] == [404, 404]

    another_machine = ReportingRig("rig-c")
    another_machine.reset()
    another_machine.start("sum-3", "sum")
    assert "connected" in words(ui.get("/ui/rigs"))


def test_staff_remove_a_rig_in_the_admin_once_they_confirm(rig):
    user, staff = User.objects.create_user("kim", is_staff=True), Client()
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_rig", "delete_rig"]))
    staff.force_login(user)
    chosen = {"action": "remove_rig", "_selected_action": Rig.objects.get().pk}
    for more, left in [({}, 1), ({"confirmed": 1}, 0)]:
        staff.post("/admin/kb/rig/", chosen | more)
        assert Rig.objects.enrolled().count() == left
    assert AuditEntry.objects.get(action="rig_removed").actor == "staff:kim"


def test_a_rig_is_cut_off_until_it_uses_its_new_token(owner, ui, rig):
    rig.report()
    assert "connected" in words(ui.get("/ui/rigs"))
    token = owner.post("/v1/rigs/rig-c/token").json()["token"]
    assert "cut off" in words(ui.get("/ui/rigs"))
    rig.client = api_client(token)
    rig.report()
    assert "connected" in words(ui.get("/ui/rigs"))
