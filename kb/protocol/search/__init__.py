"""Search, free of Django: control on either database and the rig all run this one index."""

from kb.protocol.search.documents import FACETS, Document, Scope
from kb.protocol.search.excerpts import Excerpt, Marker
from kb.protocol.search.index import Index
from kb.protocol.search.queries import Found, Match, Statistics
from kb.protocol.search.rule import MAX_QUERY, matches, query_words
from kb.protocol.search.sqlite import SqliteStore
from kb.protocol.search.terms import query_terms, terms_of

__all__ = [
    "FACETS",
    "MAX_QUERY",
    "Document",
    "Excerpt",
    "Found",
    "Index",
    "Marker",
    "Match",
    "Scope",
    "SqliteStore",
    "Statistics",
    "matches",
    "query_terms",
    "query_words",
    "terms_of",
]
