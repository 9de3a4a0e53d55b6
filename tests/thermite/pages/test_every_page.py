"""What holds for all pages alike."""

import re
from urllib.parse import quote

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from briefings.campaigns import save_campaign
from briefings.mcp_servers import add_server
from grants.colleagues import add_colleague
from grants.granting import grant
from grants.models import Colleague
from kb.models import Item, Run
from kb.protocol.tags import Tagging
from sync.tagging.tags import tag
from tests.cast import created, note
from tests.pages import SCRIPT, scripted_run, words
from thermite.pages.urls import owner_pages

ROUTES = [one for group in owner_pages for one in getattr(group, "url_patterns", [group]) if one.name]
JUNK = ["a\x00b", "9" * 30, "-1", "降低'\"%_\\ " + SCRIPT, "x" * 5000]
FIELDS = [
    *("q", "kind", "folder", "mode", "outcome", "run", "page", "campaign", "action", "writer", "tag"),
    *("reads", "rig", "fingerprint", "name", "role", "goal", "direction", "queue_from", "past", "budget"),
    *("background", "suggested", "do", "reason", "url", "header", "secret", "metric", "file"),
    *("offset", "retracted", "archived", "folders", "after", "shown", "next", "show", "lacks", "sort"),
]


@pytest.fixture
def arguments(rig, example_run, settings, tmp_path):
    """A value that exists for each part of an address."""
    settings.THERMITE_WORKSPACE_DIR = str(tmp_path)
    (tmp_path / "knowledge").mkdir()
    (tmp_path / "knowledge/a.md").write_text(f"---\nsummary: {SCRIPT}\ntags: [{SCRIPT}]\n---\n{SCRIPT}")
    command = rig.assign("r", "c", direction=SCRIPT, queue=[{"title": SCRIPT, "details": SCRIPT}])
    rig.report(*scripted_run("r", "c"))
    add_server(name="c", url=f"https://example.org/{SCRIPT}", actor="test")
    save_campaign(name="c", mode="goal", goal=SCRIPT, actor=SCRIPT)
    run = Run.objects.get(name="r")
    names = {"name": "c", "campaign": "c", "rig": "rig-c", "uid": command.uid, "path": "knowledge/a.md"}
    names["key"] = "odd"
    one = run.items.filter(kind="attempt").exclude(outcome=None).first()
    batch = Tagging(
        ideas=[{"key": "odd", "name": SCRIPT, "also": [SCRIPT]}], tries=[{"id": one.pk, "ideas": ["odd"]}]
    )
    tag(campaign="c", batch=batch, actor="owner:ui")
    (tmp_path / "knowledge/files/knowledge").mkdir(parents=True)
    (tmp_path / "knowledge/files/knowledge/a.md").write_text("a file")
    add_colleague(name="guest", folders=["c"], actor="test")
    colleague = Colleague.objects.get()

    def record_for(route):
        if "colleague" in route.name:
            return colleague
        return run.items.first() if "item" in route.name.split("-") else run

    return lambda route: {part: names.get(part) or record_for(route).pk for part in route.pattern.converters}


@pytest.fixture
def urls(arguments):
    return [reverse(route.name, kwargs=arguments(route)) for route in ROUTES]


def test_every_page_needs_the_owner(urls):
    assert {Client().get(url).url.partition("?")[0] for url in urls} == {"/login"}


def test_a_colleague_sends_no_form_and_opens_only_the_pages_that_show_folders(client, urls):
    client.force_login(Colleague.objects.get().user)
    assert {client.post(url).status_code for url in urls} == {403}
    opened = {
        route.name for route, url in zip(ROUTES, urls, strict=True) if client.get(url).status_code != 403
    }
    assert opened == {
        *("overview", "campaign-overview", "ideas", "idea", "tries-csv", "knowledge", "item"),
        *("tried", "tried-settings", "tried-setting", "campaigns", "campaign", "campaign-versions"),
        *("runs", "run", "run-attempts", "run-items", "run-journal", "run-live"),
    }
    assert client.get("/admin/").status_code == 302


def test_no_form_is_taken_without_its_csrf_token(ui, urls):
    ui.handler.enforce_csrf_checks = True
    assert all("That form has expired" in ui.post(url).text for url in urls)


def test_text_stays_text_and_nothing_is_inline(ui, urls):
    items = [f"/ui/items/{item.pk}" for item in Item.objects.filter(run__name="r")]
    searches = [f"/ui/{page}?mode=ranked&q={SCRIPT}" for page in ("knowledge", "tried")]
    for url in [*urls, *items, *searches]:
        response = ui.get(url)
        assert response.status_code in (200, 302, 405), url
        assert "Content-Disposition" in response or not re.search(
            r"<script(?! src)|<style|<[^>]* (style|on\w+)=", response.text
        ), url
    assert all("&lt;script&gt;" in ui.get(url).text for url in items)


def test_no_page_shows_a_word_that_is_meant_for_programs(ui, urls, example_run):
    ui.post(f"/ui/runs/{example_run.pk}/retract", {"why": "to fill the audit log"})
    ui.post(f"/ui/runs/{example_run.pk}/reinstate", {"why": "to fill the audit log"})
    pages = [f"/ui/runs/{example_run.pk}{tab}" for tab in ("", "/attempts", "/journal", "/live")]
    pages += [f"/ui/items/{item.pk}" for item in example_run.items.all()]
    pages += ["/ui/campaigns/sum-speed", "/ui/tried?q=vector+loads"]
    # A command's own page shows its payload as it was signed.
    responses = {url: ui.get(url) for url in [*urls, *pages] if "/commands/" not in url}
    found = {
        url: re.findall(r"win_confirmed|hill_climb|dead_ends?|owner:\w+|\w+_run\b", words(response))
        for url, response in responses.items()
        if not response.streaming
    }
    assert {url: raw for url, raw in found.items() if raw} == {}


@pytest.mark.parametrize("junk", JUNK, ids=range(len(JUNK)))
def test_junk_in_every_field_at_once_or_in_an_address_is_never_a_failure(ui, arguments, junk):
    fields = dict.fromkeys(FIELDS, junk)
    for route in ROUTES:
        url = reverse(route.name, kwargs=arguments(route))
        assert ui.get(url, fields).status_code < 500
        assert ui.post(url, fields).status_code < 500
        for part in arguments(route).values():
            wrong = url.replace(f"/{part}", f"/{quote(junk, safe='')}")
            assert ui.get(wrong).status_code < 500
            assert ui.post(wrong, {"fingerprint": "0", "reads": "c", "do": "pause"}).status_code < 500


@pytest.mark.parametrize(
    ("url", "valid"),
    [
        ("/ui/campaigns/c", {"do": "start", "rig": "rig-c", "agents": "on"}),
        ("/ui/campaigns/c", {"do": "suggest", "rig": "rig-c", "agents": "on"}),
        ("/ui/new-campaign", {"name": "n", "mode": "goal"}),
        ("/ui/settings/providers/mcp-servers", {"name": "n", "url": "https://example.org"}),
        ("/ui/tokens", {"name": "n", "role": "agent"}),
        ("/ui/knowledge", {"q": "loop"}),
        ("/ui/tried", {"q": "loop"}),
    ],
)
def test_junk_in_one_field_of_a_valid_form_is_never_a_failure(ui, arguments, url, valid):
    send = ui.get if "q" in valid else ui.post
    for field in send(url).context["form"].fields:
        for junk in JUNK:
            assert send(url, valid | {field: junk}).status_code < 400, (field, junk)


def queries_of(ui, url):
    ui.get(url)  # fills the index's cache
    with CaptureQueriesContext(connection) as captured:
        assert ui.get(url).status_code == 200
    return [query["sql"] for query in captured]


@pytest.mark.parametrize("url", ["/ui/knowledge", "/ui/knowledge?q=loop", "/ui/campaigns/sum-speed"])
def test_the_cost_does_not_grow_with_the_items(ui, rig, example_run, url):
    def add_folder(n):
        rig.report(created(f"r{n}", f"c{n}"), *(note(f"r{n}", k, "another loop") for k in range(40)))
        grant(campaign="sum-speed", reads=f"c{n}", actor="test")

    add_folder(0)
    before = queries_of(ui, url)
    for n in range(1, 6):
        add_folder(n)
    after = queries_of(ui, url)
    assert len(after) <= len(before)
    on_items = [sql for sql in after if ' FROM "kb_item" WHERE' in sql]
    assert on_items
    assert all('WHERE "kb_item"."id" IN (' in sql and "COUNT(" not in sql for sql in on_items)


def test_other_lists_cost_the_same_for_more_rows(ui, rig, urls):
    pages = [url for url in urls if ui.get(url).status_code == 200]
    before = [len(queries_of(ui, url)) for url in pages]
    for n in range(3):
        rig.start(f"more-{n}", "c")
        rig.report(*scripted_run("r", "c", suffix=n)[1:])
    assert [len(queries_of(ui, url)) for url in pages] == before
