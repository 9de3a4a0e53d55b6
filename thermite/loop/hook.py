"""Runs after each commit, and prints what `checking` finds within a fixed time.

That work is done by a child process, which finishes in the background if the commit cannot wait for it.
"""

import os
import select
import sys
import time

SECONDS = 1.7


def main() -> None:
    deadline = time.monotonic() + SECONDS
    from_child, to_parent = os.pipe()
    if not os.fork():
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):  # whoever runs git waits until these are closed
            os.dup2(nowhere, stream)
        from thermite.loop import checking  # late, so that the deadline covers its loading too

        checking.main(to_parent)
    os.close(to_parent)
    while select.select([from_child], [], [], max(deadline - time.monotonic(), 0))[0]:
        if not (said := os.read(from_child, 65536)):
            return
        os.write(sys.stderr.fileno(), said)
    print("thermite: this commit was not checked: there was no answer in time", file=sys.stderr)
