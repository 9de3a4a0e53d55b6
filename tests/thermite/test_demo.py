import pytest

from briefings.advising import best_for, next_for
from briefings.models import Command
from grants.models import AuditEntry
from kb.models import Campaign, Item, Run
from kb.pages.access import OWNER
from kb.pages.overview.idea_map import IdeaRow, columns_of
from kb.protocol.names import KINDS, MODES
from kb.tried import past, tried
from thermite.demo import fill_demo


@pytest.mark.django_db(transaction=True)
def test_the_demo_holds_every_mode_and_kind_and_is_filled_once():
    fill_demo()
    count = Item.objects.count()
    fill_demo()

    assert Item.objects.count() == count
    assert set(Campaign.objects.values_list("mode", flat=True)) == set(MODES)
    assert set(Item.objects.values_list("kind", flat=True)) == set(KINDS)
    assert all(run.campaign.name.startswith("demo-") for run in Run.objects.all())
    assert not AuditEntry.objects.filter(action__in=["kb_failed", "kb_event_skipped"]).exists()
    assert Command.objects.get(run="demo-json-parser-2").payload["briefing"]
    assert tried(q="raise the read buffer", campaigns=None)["tally"]["outcomes"]["regress"] == 2

    parser = Item.objects.filter(campaign__name="demo-json-parser", kind="attempt").exclude(outcome=None)
    assert all("\n+" in attempt.diff() for attempt in parser)
    assert parser.get(retracted__isnull=False).outcome == "won"
    assert parser.get(doubted__isnull=False).title == "Prefetch the next block of input"

    folder = past(None).folder("demo-small-lm")
    assert all(run.noise.sd for run in folder.runs.values())
    assert {one.role for one in folder.tries} >= {"baseline", "try", "rerun"}
    rows = [IdeaRow(idea, columns_of(folder)) for idea in folder.ideas.values()]
    assert {cell.state for row in rows for cell in row.cells} >= {"won", "lost", "noise", "suspect", "lacks"}
    assert tried(q="tie the embeddings", campaigns=None)["notes"][0]["kind"] == "lesson"
    best = best_for(OWNER, campaign="demo-json-parser")["run"]
    assert "port" not in [
        one["kind"] for one in next_for(OWNER, campaign="demo-json-parser", run=best)["next"]
    ]
