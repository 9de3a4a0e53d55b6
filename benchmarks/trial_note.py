"""Times `thermite-trial note` against a bare Python start. It writes real notes, so use a throwaway run:

thermite rig exec --run RUN -- python benchmarks/trial_note.py
"""

import statistics
import subprocess
import sys
import time

ROUNDS = 50


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    rounds = [
        (
            seconds(sys.executable, "-c", ""),
            seconds("thermite-trial", "note", "--kind", "note", f"round {number}"),
        )
        for number in range(ROUNDS)
    ]
    bare, note = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"note {note * 1000:.0f} ms, bare Python {bare * 1000:.0f} ms, ratio {note / bare:.1f}")


if __name__ == "__main__":
    main()
