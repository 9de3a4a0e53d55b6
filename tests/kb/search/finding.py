from kb.search import Query, search
from tests.cast import note


def notes(*texts, run="speed-1", first=1):
    return [note(run, number, text) for number, text in enumerate(texts, first)]


def refs(q, **query):
    return [hit.item.ref for hit in search(Query(q=q, **query)).hits]
