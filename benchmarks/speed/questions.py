"""Seeded queries, chosen by how often their words occur in the corpus."""

import random
import re
import string
from collections import Counter
from typing import NamedTuple

from benchmarks.speed.corpus import CAMPAIGNS, SHORT, Corpus

EACH = 6  # queries of each sort
_WORD = re.compile(r"\b[a-z]{2,20}\b")
_SAMPLE = 20_000  # passages


class Question(NamedTuple):
    sort: str
    words: list[str]
    filters: dict[str, str]

    @property
    def params(self) -> dict[str, str]:
        return {"q": " ".join(self.words), **self.filters}


def unfiltered(corpus: Corpus) -> list[Question]:
    chance = random.Random(corpus.seed)
    passages = [_WORD.findall(corpus.passage(chance, SHORT).lower()) for _ in range(_SAMPLE)]
    by_frequency = [word for word, _ in Counter(word for words in passages for word in words).most_common()]
    longer = [word for word in by_frequency if len(word) > 3]
    sentences = [words for words in passages if len(words) >= 8]
    if not (longer and sentences):
        raise SystemExit("--text: the queries need text in the Latin alphabet")

    def letters(count: int) -> str:
        return "".join(chance.choices(string.ascii_lowercase, k=count))

    sorts = {
        "rare": lambda: [chance.choice(longer[len(longer) * 3 // 4 :])],
        "common": lambda: [chance.choice(longer[:50])],
        "absent": lambda: [chance.choice(longer) + letters(5)],
        "two-letter": lambda: [letters(2)],
        "several-word": lambda: chance.sample(chance.choice(sentences), chance.randint(2, 8)),
    }
    return [Question(sort, words(), {}) for sort, words in sorts.items() for _ in range(EACH)]


def with_and_without_filters(corpus: Corpus) -> list[Question]:
    filters = [{"campaigns": CAMPAIGNS[0]}, {"kinds": "note"}, {"kinds": "attempt", "outcomes": "won"}]
    plain = unfiltered(corpus)
    return plain + [question._replace(filters=filters[n % len(filters)]) for n, question in enumerate(plain)]
