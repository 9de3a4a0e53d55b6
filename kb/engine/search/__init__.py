"""Search, free of Django: control on either database and the rig all run this one index."""

from kb.engine.search.documents import FACETS, Document, Scope
from kb.engine.search.excerpts import Excerpt, Marker
from kb.engine.search.index import Index
from kb.engine.search.queries import MatchPage, ScoredKey
from kb.engine.search.rule import MAX_QUERY, matches, query_words
from kb.engine.search.sqlite import SqliteStore
from kb.text.terms import query_terms, terms_of

__all__ = [
    "FACETS",
    "MAX_QUERY",
    "Document",
    "Excerpt",
    "Index",
    "Marker",
    "MatchPage",
    "Scope",
    "ScoredKey",
    "SqliteStore",
    "matches",
    "query_terms",
    "query_words",
    "terms_of",
]
