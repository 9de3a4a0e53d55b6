"""Control's search: the index kept beside the items, queries over it, and meaning."""

from kb.search.indexing import index, rebuild_index, refresh_index, verify_index
from kb.search.meaning import MeaningStatus, embed_pending, meaning_status
from kb.search.searching import Hit, Query, SearchResults, load_items, search

__all__ = [
    "Hit",
    "MeaningStatus",
    "Query",
    "SearchResults",
    "embed_pending",
    "index",
    "load_items",
    "meaning_status",
    "rebuild_index",
    "refresh_index",
    "search",
    "verify_index",
]
