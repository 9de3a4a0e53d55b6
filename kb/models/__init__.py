from kb.models import search
from kb.models.campaigns import Campaign, CampaignVersion
from kb.models.items import Item, SeqCounter
from kb.models.rigs import Event, Ledger, Rig, Run
from kb.models.tries import StoredTry

__all__ = [
    "Campaign",
    "CampaignVersion",
    "Event",
    "Item",
    "Ledger",
    "Rig",
    "Run",
    "SeqCounter",
    "StoredTry",
    "search",
]
