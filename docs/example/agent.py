"""One trial: take the next idea, and ask whether it was tried. If it was a dead end, take the next one.

A model would think up the ideas and edit the code. Here they come from a list, and each changes the recipe.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def trial(*arguments: str) -> Any:
    done = subprocess.run(["thermite-trial", *arguments, "--json"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def main(desk_file: Path) -> None:
    desk = json.loads(desk_file.read_text())
    while desk["ideas"] and "attempt" not in desk:
        idea, change = desk["ideas"].pop(0)
        tally = trial("tried", idea)["tally"]
        if tally["tries"] and not tally["outcomes"]["won"]:
            trial("note", "--kind", "decision", f"Skipped “{idea}”: {tally['sentence']}.")
            print(f"  skipped        {idea} ({tally['sentence']})")
        else:
            experiment = trial("propose", idea)["id"] if change else None
            desk["attempt"] = {
                "id": trial("submit", idea)["id"],
                "experiment": experiment,
                "idea": idea,
                "change": change,
            }
    desk_file.write_text(json.dumps(desk))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
