"""Asks the user's own agent one question, with all its tools off, and reads the JSON that it answers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from kb.protocol.errors import Refusal
from thermite.agents import restricting
from thermite.agents.restricting import EXECUTABLES, Launch
from thermite.agents.watching import stop

TIME_LIMIT_SECONDS = 600
MAX_ANSWER_BYTES = 2_000_000

Json = dict[str, Any]


def ask_for_json(agent: str, prompt: str, *, schema: Json, seconds: float = TIME_LIMIT_SECONDS) -> Json:
    """The agent's answer, an object with the keys that `schema` requires. The caller checks their values.

    `agent` is `claude-code`, `codex` or `opencode`, which options such as `--model NAME` may follow, or any
    command that reads a prompt from standard input and prints JSON. Raises Refusal if it cannot be started,
    fails, takes longer than `seconds` or gives no such object.
    """
    program, launch = _launch(agent)
    # The schema goes in the prompt because opencode takes none, and Codex only one without optional keys.
    request = f"{prompt}\n\nAnswer with one JSON object that fits this schema, and nothing else:\n"
    answer = _run(program, launch, request + json.dumps(schema) + "\n", seconds=seconds)
    for found in json_objects_in(answer):
        if all(key in found for key in schema.get("required", ())):
            return found
    wanted = "".join(f" with `{key}`" for key in schema.get("required", ())[:1])
    raise Refusal(f"{program} gave no JSON object{wanted}. {_last_words(answer)}")


def json_objects_in(text: str) -> Iterator[Json]:
    """The objects that start a line, the last first. Models put sentences and code fences around them."""
    found, end = [], 0
    for start in re.finditer(r"^[ \t\ufeff]*(?=\{)", text, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            if start.end() >= end:
                value, end = json.JSONDecoder().raw_decode(text, start.end())
                found.append(value)
    return reversed(found)


def _launch(agent: str) -> tuple[str, Launch]:
    try:
        name, *options = shlex.split(agent)
    except ValueError:
        raise Refusal(f"--with: give {', '.join(EXECUTABLES)} or a command, with its quotes closed") from None
    name = "claude-code" if name == "claude" else name
    if name not in EXECUTABLES or (options and not options[0].startswith("-")):
        # The command starts in another folder, so `python tagger.py` needs its file's whole path.
        name, *options = [_absolute(word) for word in shlex.split(agent)]
        return name, Launch(options)
    if name == "claude-code":
        ours = restricting.restricted_claude_code(tools="")
        extra = ["--safe-mode", "--no-session-persistence", "--print"]
    elif name == "codex":
        restricted = restricting.restricted_codex(shell=False)
        ours = Launch(["exec", *restricted.arguments], restricted.variables)
        extra = ["--skip-git-repo-check", "--ephemeral"]
    else:
        ours = restricting.opencode_run(title="Thermite", rules={"*": "deny"}, servers={}, in_project=False)
        extra = ["--pure"]
    return EXECUTABLES[name], Launch([*ours.arguments, *extra, *options], ours.variables)


def _absolute(word: str) -> str:
    return str(Path(word).absolute()) if os.path.isfile(word) else word  # noqa: PTH113 (it takes any text)


def _run(program: str, launch: Launch, prompt: str, *, seconds: float) -> str:
    if not shutil.which(program):
        raise Refusal(f"{program}: no such command. Install it, or give --with another agent")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THERMITE_")}
    with (
        tempfile.TemporaryDirectory(prefix="thermite-") as folder,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        try:
            process = subprocess.Popen(
                [program, *launch.arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env=environment | launch.variables | {"PWD": folder},
            )
            process.communicate(prompt.encode(errors="replace"), timeout=seconds)
        except OSError as error:
            raise Refusal(f"{program} could not be started: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            stop(process)
            raise Refusal(f"{program} did not answer within {seconds:g} seconds") from None
        if output.tell() > MAX_ANSWER_BYTES:
            raise Refusal(f"{program} printed more than {MAX_ANSWER_BYTES:,} bytes")
        output.seek(0)
        errors.seek(max(0, errors.tell() - 1000))
        answer, complaint = (file.read().decode(errors="replace") for file in (output, errors))
    if process.returncode:
        raise Refusal(f"{program} exited with status {process.returncode}. {_last_words(complaint + answer)}")
    return answer


def _last_words(text: str) -> str:
    plain = " ".join(re.sub(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f]", " ", text).split())
    return f"It ended with: {plain[-300:]}" if plain else "It printed nothing."
