import random
import re

import pytest

from kb.engine.search.substrings import find, padded, possible, sketched


@pytest.mark.parametrize("size", [0, 255, 256, 257, 5_000, 100_000])
def test_every_place_of_a_word_is_found_also_across_blocks(size):
    chance = random.Random(size)
    lines = bytes(chance.choices(b"abcdefghijklmnopqrstuvwxyz\xe5\xad\n", k=size))
    text = padded(lines.split(b"\n"))
    sketch = sketched(text)
    starts = [*range(230, 260), *range(0, size, size // 50 + 1), size - 2]
    words = {lines[start : start + length] for start in starts for length in (2, 3, 5, 17, 40)}

    for word in {b"absent", b"a" * 300} | {word for word in words if len(word) > 1 and b"\n" not in word}:
        expected = [found.start() for found in re.finditer(b"(?=%s)" % word, lines)]
        assert find(word, text, possible(word, sketch)).tolist() == expected
