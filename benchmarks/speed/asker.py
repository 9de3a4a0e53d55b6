"""Control's search in a process of its own, without HTTP, as the baselines are called.

It reads a query's fields from each line of standard input, and prints the seconds that the answer took.
"""

import json
import sys

from benchmarks.speed.figures import timed
from thermite.memory import tune_memory
from thermite.startup import load_django


def answer_each_line() -> None:
    from kb.answers import search_answer
    from kb.search import Query
    from sync.catchup import catch_up

    def answer(line: str) -> None:
        catch_up()
        search_answer(Query(**json.loads(line)))

    tune_memory()
    for line in sys.stdin:
        print(timed(answer, line))


if __name__ == "__main__":
    load_django()
    answer_each_line()
