"""A colleague's sign-in looks at chosen folders and changes nothing."""

import html
import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from grants.colleagues import add_colleague
from grants.granting import grant
from grants.models import Colleague
from kb.models import Item, Run
from sync.imports.action import import_log
from sync.imports.request import ImportRequest
from tests.cast import created, note
from tests.pages import words

LOG = """commit\tloss\tstatus\tdescription
-\t2.0\tkeep\tbaseline
-\t{}\t{}\tDEPTH 8 -> 9
-\t2.2\tdiscard\tDROPOUT 0 -> 0.1
"""
QUESTIONS = ["/ui/knowledge?q=depth", "/ui/knowledge?q=depth&mode=ranked", "/ui/tried?q=DEPTH+8+->+9"]


@pytest.fixture
def guest(rig):
    import_log(
        ImportRequest(
            name="results.tsv", content=LOG.format(1.9, "keep").encode(), campaign="open", actor="test"
        )
    )
    rig.report(created("open-1", "open"), note("open-1", 1, "depth helps"))
    add_colleague(name="guest", folders=["open"], actor="test")
    client = Client()
    client.force_login(Colleague.objects.get().user)
    return client


def fill_the_hidden_folder(rig):
    content = LOG.format(2.5, "discard").encode()
    import_log(ImportRequest(name="results.tsv", content=content, campaign="hidden", actor="test"))
    rig.report(created("hidden-1", "hidden"), note("hidden-1", 1, "depth hurts"))
    grant(campaign="open", reads="hidden", actor="test")
    grant(campaign="hidden", reads="open", actor="test")


def every_linked_page(client):
    """What each page says, by its address. Every link must open."""
    said, waiting = {}, ["/ui/overview", *QUESTIONS]
    while waiting:
        if (url := waiting.pop()) not in said:
            response = client.get(url)
            assert response.status_code == 200, url
            text = response.getvalue().decode()
            assert set(re.findall(r'<form[^>]* method="post"[^>]*>', text)) <= {
                '<form method="post" action="/logout">'
            }, url
            said[url] = text if "Content-Disposition" in response else words(response)
            waiting += map(html.unescape, re.findall(r'href="(/ui/[^"#]*)', text))
    return {
        url: re.sub(r"(a moment|\d+ minutes?) ago|Since [\d :-]+ UTC", "", text) for url, text in said.items()
    }


def test_every_link_opens_and_another_folder_changes_no_page(guest, ui, rig):
    guest.get("/ui/overview")  # a first visit is worded differently
    before = every_linked_page(guest)
    assert {f"/ui/runs/{run.pk}/live" for run in Run.objects.all()} < set(before)

    fill_the_hidden_folder(rig)
    assert all("hidden" in words(ui.get(url)) for url in ["/ui/overview", *QUESTIONS])

    assert every_linked_page(guest) == before


def test_another_folders_pages_are_not_found(guest, rig):
    fill_the_hidden_folder(rig)
    run, item = Run.objects.get(name="hidden-1"), Item.objects.filter(campaign__name="hidden").first()
    paths = [
        *("campaigns/hidden", "campaigns/hidden/versions", "overview/hidden", "runs?campaign=hidden"),
        *(f"runs/{run.pk}{tab}" for tab in ("", "/attempts", "/items", "/journal", "/live")),
        f"items/{item.pk}",
    ]
    assert {guest.get(f"/ui/{path}").status_code for path in paths} == {404}
    for url in QUESTIONS:
        assert "not one of the choices" in words(guest.get(f"{url}&folder=hidden"))


def test_the_owner_changes_the_folders_and_ends_the_sign_in(guest, ui, rig):
    fill_the_hidden_folder(rig)
    page = f"/ui/colleagues/{Colleague.objects.get().pk}"
    assert "Choose one or more, or every folder." in words(ui.post(page))
    ui.post(page, {"folders": ["hidden"]})
    assert [guest.get(f"/ui/campaigns/{name}").status_code for name in ("open", "hidden")] == [404, 200]

    ui.post(f"{page}/password")
    assert guest.get("/ui/runs").url.startswith("/login")
    guest.force_login(Colleague.objects.get().user)
    ui.post(f"{page}/remove")
    assert guest.get("/ui/runs").url.startswith("/login")


def test_a_colleague_cannot_take_the_owners_name(ui):
    assert "There is a sign-in named owner already." in words(
        ui.post("/ui/colleagues", {"name": "owner", "every_folder": "on"})
    )


@pytest.mark.parametrize("wanted", ["", "/ui/overview"])
def test_staff_who_sign_in_land_in_the_admin(client, db, wanted):
    User.objects.create_user("staff", password="right", is_staff=True)
    response = client.post("/login", {"username": "staff", "password": "right", "next": wanted}, follow=True)
    assert (response.status_code, response.redirect_chain[-1][0]) == (200, "/admin/")
