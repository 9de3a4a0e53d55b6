"""Start a run as a browser without scripts sends it."""

import pytest

from briefings.campaigns import save_campaign
from briefings.models import Command
from briefings.start import LEFT_OUT, NOT_READABLE
from grants.granting import grant, revoke
from kb.protocol.briefing import background_section
from tests.cast import created, item, note
from tests.kb.tries import import_rows
from tests.pages import ticked, words


@pytest.fixture
def press(ui, example_run):
    save_campaign(name="next", mode="hill_climb", goal="Make the sum faster", actor="test")
    grant(campaign="next", reads="sum-speed", actor="test")

    def press(button, **fields):
        sent = {"do": button, "rig": "rig-c", "agents": "on", **fields}
        return ui.post(
            "/ui/campaigns/next", {name: value for name, value in sent.items() if value}, follow=True
        )

    return press


def offered(response):
    return [(choice.label, choice.item.title) for choice in response.context["panel"]["results"]]


def test_it_searches_only_the_kinds_and_folders_that_a_run_can_start_from(press, rig):
    rig.report(created("other-1", "other"), note("other-1", 1, "Unroll nothing"))
    response = press("search", q="unroll")
    assert [label for label, _ in offered(response)] == ["Finding", "Past experiment", "Observation"]
    assert "Searching: next, sum-speed. Change" in words(response)


def test_it_offers_at_most_forty(press, rig):
    rig.report(*(note("sum-1", n, f"pebble {n}") for n in range(100, 141)))
    assert len(offered(press("search", q="pebble"))) == 40


def test_ticks_survive_another_search_and_start_nothing(press):
    finding = item("finding", "f-1")
    response = press("search", q="threads", past=[finding.pk])
    assert offered(response) == [("Past experiment", "Split the array over threads")]
    assert ticked(response, "past") == [finding.pk]
    assert not Command.objects.exists()


def test_the_run_starts_with_the_brief_that_was_shown_whatever_the_order_of_the_ticks(press, example_run):
    past = [item("finding", "f-1").pk, item("experiment", "x-0001").pk, item("claim", "c-1").pk]
    shown = press("preview", past=past, queue_from=example_run.pk).context["panel"]["preview"]
    said = words(press("start", past=past[::-1], queue_from=example_run.pk))
    payload = Command.objects.get().payload
    assert [entry["title"] for entry in payload["queue"]] == ["Use vector loads", "Unroll the loop by 16"]
    assert len(payload["briefing"]) == 2
    assert shown == {"queue": payload["queue"], "brief": background_section(payload["briefing"])}
    assert "Started next-1." in said
    assert "next-1 waiting" in said


def test_suggestions_come_ticked_with_why_and_go_in_as_background_unless_unticked(press):
    suggested = press("suggest", budget=4000)
    unticked, *kept = ticked(suggested, "background")
    assert "A lesson that planner noted." in words(suggested)

    searched = press("search", q="cache", background=kept, suggested=suggested.context["panel"]["reasons"])
    assert ticked(searched, "background") == kept
    assert f'name="background" value="{unticked}">' in searched.text

    press("start", background=kept)
    payload = Command.objects.get().payload
    assert "queue" not in payload
    assert len(payload["briefing"]) == len(kept) > 0
    assert background_section(payload["briefing"]) == searched.context["panel"]["preview"]["brief"]


def test_a_tick_whose_grant_was_removed_stops_the_start(press):
    revoke(campaign="next", reads="sum-speed", actor="test")
    response = press("start", past=[item("finding", "f-1").pk])
    assert f"Not started. {NOT_READABLE}" in words(response)
    assert ticked(response, "past") == []
    assert not Command.objects.exists()


def test_a_refused_start_keeps_the_ticks(press):
    past = [item("finding", "f-1").pk]
    response = press("start", run="sum-1", past=past)
    assert "Not started. Rig rig-c has a run named sum-1 already." in words(response)
    assert ticked(response, "past") == past


def test_a_try_leaves_out_what_was_ticked_and_says_so(press):
    assert LEFT_OUT in words(press("start", agents=None, past=[item("finding", "f-1").pk]))
    payload = Command.objects.get().payload
    assert payload["agents"] is False
    assert not {"queue", "briefing"} & set(payload)


def test_the_preview_refuses_more_items_than_a_run_can_start_with(press, rig, example_run):
    rig.report(*(note("sum-1", n, f"pebble {n}") for n in range(100, 301)))
    pebbles = list(example_run.items.filter(title__startswith="pebble").values_list("pk", flat=True))
    assert "problem" not in press("preview", past=pebbles[:200]).context["panel"]["preview"]
    assert "at most 500 experiments and 200 other items" in words(press("preview", past=pebbles))


def test_the_top_suggestions_go_first_in_the_queue_in_their_order(press):
    wins = [("keep", f"SETTING_{name} 1 -> 2", size) for size, name in enumerate("BCDEFGH", 2)]
    import_rows("monday", *wins, campaign="next")
    top = ticked(press("top"), "next")
    assert (len(top), Command.objects.filter(run__startswith="next").count()) == (5, 0)

    press("start", next=top[::-1], past=top[0])
    queue = Command.objects.get(run="next-1").payload["queue"]
    assert [one["title"][:9] for one in queue] == [f"SETTING_{name}" for name in "HGFED"]
    assert "Won by 11% in monday" in queue[0]["details"]


def test_a_suggestion_that_was_retracted_meanwhile_is_not_queued(press, owner):
    import_rows("monday", ("keep", "POOL_SIZE 8 -> 16", 10), campaign="next")
    [pk] = ticked(press("top"), "next")
    owner.post(f"/v1/kb/items/{pk}/retract", {"why": "wrong"})
    assert "no longer made" in words(press("start", next=pk))
    assert not Command.objects.filter(run="next-1").exists()
