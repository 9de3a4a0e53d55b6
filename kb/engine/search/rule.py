"""The every-word rule in plain Python. The index gives the same answers, sooner."""

MAX_QUERY = 300
MAX_WORDS = 8
MIN_WORD = 2


def query_words(query: str) -> list[str]:
    """The words that must match, case folded: the first 8 that have 2 characters or more."""
    return [word.casefold() for word in query.split() if len(word) >= MIN_WORD][:MAX_WORDS]


def matches(query: str, *, title: str, body: str) -> bool:
    """Whether every word is in the title or the text, alone or as part of a longer word."""
    text = f"{title}\n{body}".casefold()
    return all(word in text for word in query_words(query))
