"""Whoever may read one folder is told the same whether or not another exists."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from grants.colleagues import add_colleague
from tests.cast import api_client, token
from tests.kb.tries import import_rows

ROUTES = ["/v1/kb/summary", "/v1/kb/settings", "/v1/kb/tries.csv", "/v1/kb/tries.jsonl"]
PAGES = ["/ui/overview?since=all", "/ui/tried/settings", "/ui/tried/setting?name=POOL_SIZE", "/ui/tries.csv"]


def add_another_folder(owner):
    rows = [("keep", "enable gzip"), ("keep", "POOL_SIZE 8 -> 999", 50), ("discard", "HIDDEN_KNOB 1 -> 2")]
    import_rows("hidden-run", *rows, campaign="hidden")
    owner.put("/v1/campaigns/hidden/aliases", {"names": ["POOL_SIZE", "TIMEOUT"]})
    # The owner asks first, so that any answer that is kept for later holds the other folder.
    assert all("hidden" in owner.get(route).text for route in ROUTES)


@pytest.mark.parametrize(
    ("role", "scope"), [("loop", {"campaign": "api"}), ("viewer", {"campaigns": ["api"]})]
)
def test_a_token_learns_nothing_of_other_folders(owner, nights, role, scope):
    client, routes = (
        api_client(token(role, **scope)),
        [*ROUTES, *(f"/v1/campaigns/api/{end}" for end in ("brief", "next", "best"))],
    )
    before = [client.get(route).text for route in routes]
    assert all("POOL_SIZE" in text for text in before)

    add_another_folder(owner)

    assert [client.get(route).text for route in routes] == before
    assert {client.get(route, {"campaigns": "hidden"}).status_code for route in ROUTES} == {404}
    assert client.get("/v1/campaigns/hidden/brief").status_code == 404


def test_a_viewers_brief_leaves_out_a_granted_folder_that_it_may_not_read(owner, nights):
    add_another_folder(owner)
    owner.put("/v1/campaigns/api/reads/hidden")
    viewer = api_client(token("viewer", campaigns=["api"]))
    assert "999" in owner.get("/v1/campaigns/api/brief").text
    assert "999" not in viewer.get("/v1/campaigns/api/brief").text


def test_a_colleague_learns_nothing_of_other_folders(owner, nights):
    add_colleague(name="guest", folders=["api"], actor="test")
    guest = Client()
    guest.force_login(User.objects.get(username="guest"))

    def seen():
        texts = (guest.get(page).text for page in [*PAGES, "/ui/runs"])
        return [re.sub(r'(csrfmiddlewaretoken" value|nonce)="[^"]+"|\w+.\w+ ago', "", t) for t in texts]

    before = seen()
    assert all("POOL_SIZE" in text or "monday" in text for text in before)

    add_another_folder(owner)

    assert seen() == before
    others = ["/ui/overview/hidden", *(f"{page.partition('?')[0]}?folder=hidden" for page in PAGES[1:])]
    assert {guest.get(page).status_code for page in others} == {404}
