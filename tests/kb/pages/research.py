"""Two noisy nights, with a row of every role and a result of every strength."""

import html
import re

from django.utils.html import strip_tags

from kb.models import Item
from sync.imports.action import import_log
from sync.imports.request import ImportRequest

NIGHTS = {
    "one": """
        2.000|keep|baseline|
        2.004|discard|rerun of the baseline|
        1.800|keep|rotary positions|use rotary
        1.799|keep|DECAY 0.1 -> 0.2|
        1.900|discard|tie the weights|tie weights
        0|crash|a wider MLP|widen
        1.700|keep|DEPTH 4 -> 6|
    """,
    "two": """
        2.002|keep|baseline|
        2.100|discard|shared embeddings|tie weights
        2.100|discard|DEPTH 4 -> 8|
        2.200|discard|DECAY 0.1 -> 0.3, WARMUP 0 -> 9|
        2.050|discard|something else|
        0.0001|keep|no mask|drop the mask
    """,
}


def log_of_night(rows):
    lines = ["val_loss|status|description|idea", *map(str.strip, rows.strip().splitlines()), ""]
    return "\n".join(lines).replace("|", "\t").encode()


def import_night(run, rows, campaign="lm"):
    log = log_of_night(rows)
    import_log(ImportRequest(name="results.tsv", content=log, campaign=campaign, run=run, actor="test"))


def id_of(title):
    return Item.objects.get(kind="experiment", title=title, campaign__name="lm").pk


def section(response, name):
    """What the section with this id says, on one line."""
    found = re.search(rf'<(section|ul)[^>]* id="{name}".*?</\1>', response.text, re.DOTALL)
    return " ".join(html.unescape(strip_tags(found[0])).split())
