from kb.models import Item
from kb.protocol.items.wire import as_told


class Follower:
    """Keeps a run's copy of the feed the way a rig does."""

    def __init__(self, rig, run):
        self.rig, self.run = rig, run
        self.cursor = 0
        self.items = {}

    def fetch(self):
        response = self.rig.feed(self.run.name, self.cursor)
        assert response.status_code == 200, response.content
        return response.json()

    def apply(self, page):
        self.items |= {item["id"]: item for item in page["items"]}
        self.items = {pk: item for pk, item in self.items.items() if item["campaign"] in page["folders"]}

    def step(self):
        page = self.fetch()
        self.apply(page)
        self.cursor = page["next"]
        return page

    def sync(self):
        """Returns the items that arrived."""
        arrived = []
        while True:
            page = self.step()
            arrived += page["items"]
            if not page["more"]:
                return arrived

    def holds_exactly(self, folders):
        readable = Item.objects.filter(campaign__name__in=folders).exclude(run=self.run)
        held = {pk: {k: v for k, v in item.items() if k != "wordings"} for pk, item in self.items.items()}
        return held == {item["id"]: as_told(item) for item in readable.as_json()}
