import re

import pytest

from briefings.campaigns import save_campaign
from grants.granting import grant
from grants.models import AuditEntry, Grant
from kb.search import MeaningStatus
from tests.cast import created, note
from tests.kb.tries import import_rows
from tests.pages import words


def titles(response):
    return [hit.item.title for hit in response.context["found"].results.hits]


def test_an_empty_knowledge_base_says_what_to_do_next(ui):
    assert "thermite import results.tsv --campaign" in words(ui.get("/ui/knowledge"))


def test_a_folder_shows_its_counts_and_who_reads_it(ui, rig, example_run):
    rig.report(created("dot-1", "dot-speed", mode="goal"))
    grant(campaign="dot-speed", reads="sum-speed", actor="test")
    said = words(ui.get("/ui/knowledge"))
    assert "dot-speed goal · 1 item 1 run read by: none yet reads: sum-speed" in said
    assert "sum-speed hill climb · 22 items 1 run · 2 trials · 2 field notes · 4 experiments" in said
    assert "read by: dot-speed reads: only its own" in said


def test_a_result_shows_its_origin_and_how_it_ended(ui, example_run):
    said = words(ui.get("/ui/knowledge", {"q": "UNROLL 16", "kind": "experiment"}))
    assert "Unroll the loop by 16 worse" in said
    assert "Experiment sum-speed run sum-1 by planner tried: attempt a-11110003 (submitted), regress" in said


def test_only_the_newest_hundred_matches_are_shown(ui, rig):
    rig.report(created("r", "c"), *(note("r", n, f"pebble {n}") for n in range(1, 102)))
    response = ui.get("/ui/knowledge", {"q": "pebble"})
    assert titles(response) == [f"pebble {n}" for n in range(101, 1, -1)]
    assert "The newest 100 matches. Add words or a filter to see others." in words(response)


def test_a_question_that_no_item_holds_falls_back_to_ranked_and_says_so(ui, example_run):
    response = ui.get("/ui/knowledge", {"q": "does prefetching help anywhere"})
    assert "No item holds every word" in words(response)
    assert "<mark>Prefetch</mark> two lines ahead" in response.text
    assert "No item holds every word" not in words(ui.get("/ui/knowledge", {"q": "prefetch"}))


def test_a_filter_gives_as_many_results_as_its_count_and_can_be_taken_off(ui, example_run):
    everything = ui.get("/ui/knowledge", {"q": "loop", "mode": "ranked"})
    assert set(everything.context["filters"]) == {"outcome", "kind", "folder", "run"}
    for name, options in everything.context["filters"].items():
        for option in options:
            narrowed = ui.get(f"/ui/knowledge{option.url}")
            assert len(titles(narrowed)) == option.matches
            (chosen,) = (one for one in narrowed.context["filters"][name] if one.chosen)
            assert titles(ui.get(f"/ui/knowledge{chosen.url}")) == titles(everything)


@pytest.mark.parametrize("mode", ["words", "ranked"])
@pytest.mark.parametrize(("most_joined", "rows"), [(100, 5), (3, 10)])
def test_every_count_is_that_of_the_rows_listed(ui, monkeypatch, mode, most_joined, rows):
    monkeypatch.setattr("kb.pages.searching.MAX_JOINED", most_joined)
    monkeypatch.setattr("kb.pages.searching.MAX_RESULTS", 4)
    import_rows("monday", ("keep", "warmdown 0.5"), ("discard", "warmdown 0.7"), ("discard", "warmdown 0.9"))
    import_rows("tuesday", ("discard", "warmdown off"), ("crash", "warmdown twice"))

    def listed(query):
        pages = [ui.get(f"/ui/knowledge{query}&offset={offset}") for offset in (0, 4, 8)]
        ids = [pk for page in pages for pk in re.findall(r'items/(\d+)">Open its page', page.text)]
        assert f"{len(set(ids))} match" in words(pages[0])
        return len(ids), pages[0].context["filters"]

    total, filters = listed(f"?q=warmdown&mode={mode}&folder=api")
    assert total == rows
    for name in ("outcome", "kind", "run"):
        for option in filters[name]:
            assert listed(option.url)[0] == option.matches, option


def test_the_newest_items_show_a_try_once(ui):
    import_rows("monday", ("keep", "a longer warmdown"))
    assert titles(ui.get("/ui/knowledge")).count("a longer warmdown") == 1


def test_embedding_shows_its_progress(ui, monkeypatch):
    monkeypatch.setattr("kb.pages.knowledge.meaning_status", lambda: MeaningStatus("embedding", 30, 1200))
    assert "30 of 1,200 items" in words(ui.get("/ui/knowledge"))


def test_a_ranked_search_passes_on_why_it_went_by_words_alone(ui, monkeypatch):
    monkeypatch.setattr("kb.search.meaning.notice", lambda: "The model is missing.")
    assert "The model is missing." in words(ui.get("/ui/knowledge", {"q": "loop", "mode": "ranked"}))
    assert "The model is missing." in words(ui.get("/ui/knowledge", {"q": "absent"}))


def test_a_campaign_counts_its_folder(ui, example_run):
    said = words(ui.get("/ui/campaigns/sum-speed"))
    assert "Field notes 2 Experiments 4 Attempts 2 Notes and documentation 3 Sources read 1 Trials 2" in said
    assert "None: its agents read only this campaign’s folder." in said
    assert "Who reads sum-speed’s folder No other campaign." in said


@pytest.fixture
def change(ui):
    for name in ("new", "old"):
        save_campaign(name=name, mode="goal", actor="test")
    return lambda verb, reads: words(ui.post(f"/ui/campaigns/new/{verb}", {"reads": reads}, follow=True))


def test_a_grant_is_added_once_and_removed(ui, change):
    said = change("grant", "old")
    assert "new’s agents may now read old’s folder. Runs at work get it at their next sync." in said
    assert "Can read from old goal 0 items no items yet Remove" in said
    assert "Who reads old’s folder new" in words(ui.get("/ui/campaigns/old"))
    assert "new reads old already." in change("grant", "old")
    said = change("revoke", "old")
    assert "new’s agents no longer read old’s folder. Runs at work drop it at their next sync." in said
    changes = (
        AuditEntry.objects.filter(action__startswith="kb_").order_by("pk").values_list("action", "actor")
    )
    assert list(changes) == [("kb_grant", "owner:ui"), ("kb_revoke", "owner:ui")]


@pytest.mark.parametrize(
    ("verb", "reads", "why"),
    [
        ("grant", "", "Choose a folder to add."),
        ("grant", "new", "A campaign always reads its own folder: choose another campaign’s."),
        ("grant", "nope", "Control has no campaign named nope."),
        ("revoke", "old", "new does not read old."),
    ],
)
def test_a_refused_change_says_why(change, verb, reads, why):
    assert f"Not changed. {why}" in change(verb, reads)
    assert not Grant.objects.exists()


def test_a_grant_for_an_unknown_campaign_is_not_found(ui):
    response = ui.post("/ui/campaigns/nope/grant", {"reads": "old"})
    assert response.status_code == 404
    assert "No such campaign." in words(response)
