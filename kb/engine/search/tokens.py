"""The list that answers the every-word rule: a segment's case-folded runs of text between whitespace.

A query word holds no whitespace, so it is in a text exactly when it is inside one of its tokens.
Searching the distinct tokens therefore answers the rule for any word in any script.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Self

import numpy as np

from kb.engine.search import substrings
from kb.engine.search.arrays import Arrays, Integers, Mask, narrowed, spans
from kb.engine.search.postings import Postings, invert, numbered, owners, utf8

_FEW_BLOCKS = 64  # reading so few is quicker than working out which of them to skip


@dataclass(frozen=True, eq=False)
class Tokens(Arrays):
    """Line `n` of `text` is in the documents at `documents[starts[n]:starts[n + 1]]`.

    First comes a line for each token that documents share. Then each document has a line of its own, with
    its other tokens. Those are most of the text, and a search reads them only until it finds the word.
    """

    text: Integers  # UTF-8
    sketch: Integers
    ends: Integers  # where in `text` each line ends
    starts: Integers
    documents: Integers

    @classmethod
    def build(cls, tokens: Iterable[bytes], postings: Iterable[Postings], *, population: int) -> Self:
        """The rows of `postings` are positions in `tokens`, which may repeat, and may be whole lines."""
        distinct, rows = numbered(tokens)
        holders, documents, _ = invert(postings, rows, len(distinct))
        shared = holders > 1
        is_shared = np.repeat(shared, holders)
        own = _own_lines(list(compress(distinct, (holders == 1).tolist())), documents[~is_shared], population)
        lines = [*compress(distinct, shared.tolist()), *own]
        text = substrings.padded(lines)
        ends = np.cumsum(np.fromiter(map(len, lines), np.intp, len(lines)) + 1) - 1
        return cls(
            text=text,
            sketch=substrings.sketched(text),
            ends=narrowed(ends),
            starts=narrowed(np.cumsum(np.concatenate([[0], holders[shared], np.ones(population, int)]))),
            documents=np.concatenate([documents[is_shared], narrowed(np.arange(population))]),
        )

    def lines(self) -> tuple[list[bytes], Postings]:
        """The lines and their documents, from which `build` would make this list again."""
        lines = self.text.tobytes().split(b"\n")[: len(self.ends)]
        return lines, Postings(owners(np.diff(self.starts)), self.documents)

    def tokens(self) -> tuple[list[bytes], Postings]:
        """As `lines`, with each line taken apart."""
        lines, (rows, documents, _) = self.lines()
        tokens = [line.split() for line in lines]
        positions, lengths = spans(np.cumsum([0, *map(len, tokens)]), rows)
        return [token for line in tokens for token in line], Postings(
            positions, np.repeat(documents, lengths)
        )

    def holding(self, word: str, among: Mask) -> Mask:
        """The documents `among` that hold `word`, of two bytes or more."""
        wanted, lacking = utf8(word), among.copy()
        for blocks in self._worth_reading(substrings.possible(wanted, self.sketch), lacking):
            if len(blocks) and len(found := substrings.find(wanted, self.text, blocks)):
                rows = self.ends.searchsorted(found.astype(self.ends.dtype))
                lacking[self.documents.take(spans(self.starts, rows)[0])] = False
                if not lacking.any():
                    break
        return among & ~lacking

    def _worth_reading(self, blocks: Integers, lacking: Mask) -> Iterator[Integers]:
        """`blocks` in batches. The caller updates `lacking` after each, and the last batch skips the lines of
        documents in which the word has been found by then.
        """
        # Tokens are listed as they first came, so the common ones are early and often settle it.
        yield blocks[:_FEW_BLOCKS]
        if len(blocks := blocks[_FEW_BLOCKS:]):
            shared_lines = len(self.ends) - len(lacking)
            # Each own line starts after the line before it. The first of all has none before it.
            edges = self.ends[shared_lines - 1 :] if shared_lines else np.append(0, self.ends)
            shared = blocks.searchsorted(edges[0] // substrings.BLOCK, side="right")
            yield blocks[:shared]
            own, documents = blocks[shared:], lacking.nonzero()[0]
            if len(own) and len(documents) < len(lacking) // 2:  # otherwise few blocks would be skipped
                firsts, lasts = (edges.take(at) // substrings.BLOCK for at in (documents, documents + 1))
                own = own[firsts.searchsorted(own, side="right") > lasts.searchsorted(own)]
            yield own


def folded(tokens: Sequence[str]) -> list[bytes]:
    return utf8("\n".join(tokens).casefold()).splitlines()


def _own_lines(tokens: list[bytes], holders: Integers, population: int) -> list[bytes]:
    """For each document, its `tokens` as one line."""
    order = np.argsort(holders, kind="stable")
    ordered = [tokens[position] for position in order.tolist()]
    edges = np.searchsorted(holders[order], np.arange(population + 1))
    return [b" ".join(ordered[start:end]) for start, end in pairwise(edges.tolist())]
