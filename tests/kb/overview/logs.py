"""Two short logs with a win, a dead end, a disagreement and a repeat among them."""

from kb.models import Item

NIGHTS = {
    "monday": [
        ("keep", "POOL_SIZE 8 -> 16", 10),
        ("discard", "POOL_SIZE 16 -> 64"),
        ("discard", "enable gzip"),
        ("keep", "cache the templates", 2),
        ("discard", "TIMEOUT 30 -> 5"),
    ],
    "tuesday": [
        ("crash", "add gzip"),
        ("discard", "cache the templates"),
        ("discard", "TIMEOUT 30 -> 5", 3),
        ("keep", "pool size 8 -> 32", 5),
    ],
}


def id_of(title, run="monday"):
    return Item.objects.get(kind="experiment", title=title, run__name=run).pk


def retract(owner, title, run="monday"):
    assert owner.post(f"/v1/kb/items/{id_of(title, run)}/retract", {"why": "wrong"}).status_code == 200
