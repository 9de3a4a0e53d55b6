"""Sets an agent up in an attached repository, and undoes that.

Every file is listed in git's `info/exclude`. That keeps it out of commits, and is the record of what is ours.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from thermite.agents import settings_files
from thermite.agents.settings_files import Settings
from thermite.loop import git
from thermite.loop.state import Loop

FILES = Path(__file__).with_name("files")
SKILL = FILES / "skills/thermite/SKILL.md"
# These may leave the sandbox to reach control. None of them runs a command that the agent chooses.
COMMANDS = ("brief", "next", "port", "check", "note", "ideas", "best", "status")
_ALLOWANCE = f"lets `thermite {'|'.join(COMMANDS)}` run outside the sandbox"
_BRIEF = "a brief at each start and after each compaction"
LAST_STEPS = {
    "claude-code": "Run `claude` here once and trust this folder.",
    "codex": "Run `codex` here once, trust this folder, and trust Thermite’s hook under /hooks.",
    "opencode": "Start `opencode` here.",
    "pi": "Run `pi` here once and trust this folder, or give it --approve.",
}


class AgentFile(NamedTuple):
    path: str
    purpose: str
    content: str | Settings  # a whole file of ours, or entries to add to the user's settings


class Outcome(NamedTuple):
    path: str
    purpose: str
    problem: str | None  # why it was not written


def _parts(agent: str) -> list[AgentFile]:
    def text(name: str) -> str:
        return (FILES / name).read_text(encoding="utf-8")

    hooks, patterns = json.loads(text("hooks.json")), [f"thermite {command} *" for command in COMMANDS]
    allowed = {
        "permissions": {"allow": [*(f"Bash({pattern})" for pattern in patterns), "Skill(thermite)"]},
        "sandbox": {"excludedCommands": patterns},
    }
    rule = f'prefix_rule(pattern = ["thermite", {json.dumps(COMMANDS)}], decision = "allow")\n'
    others = {
        "claude-code": [AgentFile(".claude/settings.local.json", f"{_BRIEF}; {_ALLOWANCE}", hooks | allowed)],
        "codex": [
            AgentFile(".codex/hooks.json", _BRIEF, hooks),
            AgentFile(".codex/rules/thermite.rules", _ALLOWANCE, rule),
        ],
        "opencode": [AgentFile(".opencode/plugins/thermite.js", _BRIEF, text("opencode.js"))],
        "pi": [AgentFile(".pi/extensions/thermite.js", _BRIEF, text("pi.js"))],
    }
    skill = f"{'.claude' if agent == 'claude-code' else '.agents'}/skills/thermite/SKILL.md"
    return [AgentFile(skill, "the skill", SKILL.read_text(encoding="utf-8")), *others[agent]]


def habit() -> str:
    """The skill's instructions. A model may never open a skill, and forgets it at a compaction."""
    return SKILL.read_text(encoding="utf-8").split("---\n", 2)[2].strip()


def set_up(loop: Loop, agent: str) -> list[Outcome]:
    """A file that cannot be written safely is left as it is, and costs no other."""
    outcomes = []
    for part in _parts(agent):
        before, problem = _listed(loop), None
        try:
            _write(loop, part, listed=before)
        except (ValueError, RecursionError, OSError) as error:
            _list(loop, before)
            problem = str(error)
        outcomes.append(Outcome(part.path, part.purpose, problem))
    return outcomes


def undo(loop: Loop) -> list[str]:
    """Returns the files that it removed or changed."""
    listed, undone = _listed(loop), []
    for part in (part for agent in LAST_STEPS for part in _parts(agent)):
        with suppress(ValueError, RecursionError):  # the user's settings are no longer JSON
            file, pattern = _located(loop, part)
            if pattern in listed and file.exists():
                _remove(file, part, root=loop.root)
                undone.append(part.path)
    _list(loop, [])
    return undone


def _write(loop: Loop, part: AgentFile, *, listed: list[str]) -> None:
    file, pattern = _located(loop, part)
    if isinstance(part.content, str) and file.exists() and pattern not in listed:
        raise ValueError("a file of that name is there already")
    _list(loop, [*listed, pattern])
    try:
        git.run(loop.root, "--no-literal-pathspecs", "check-ignore", "-q", f"./{file.relative_to(loop.root)}")
    except git.GitError:
        raise ValueError("git tracks it or .gitignore includes it, so it would be committed") from None
    if isinstance(part.content, str):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(part.content, encoding="utf-8")
    else:
        settings = settings_files.load(file)
        settings_files.add(settings, part.content)
        settings_files.save(file, settings)


def _remove(file: Path, part: AgentFile, *, root: Path) -> None:
    if not isinstance(part.content, str):
        settings = settings_files.load(file)
        settings_files.remove(settings, part.content)
        if settings:
            settings_files.save(file, settings)
            return
    file.unlink()
    with suppress(OSError):  # the first folder that holds something else
        for folder in file.relative_to(root).parents[:-1]:
            (root / folder).rmdir()


def _located(loop: Loop, part: AgentFile) -> tuple[Path, str]:
    """The file, past any link such as `.claude/skills` to `.agents/skills`, and its pattern for git."""
    file = Path(os.path.realpath(loop.root / part.path))
    if not file.is_relative_to(loop.root):
        raise ValueError("a link leads from it out of this repository")
    return file, "/" + re.sub(r"[][*?\\]", r"\\\g<0>", file.relative_to(loop.root).as_posix())


def _exclude_file(loop: Loop) -> tuple[Path, str, str]:
    """The file, its text, and the comment above each of our lines. All worktrees share the file."""
    file = loop.shared.parent / "info/exclude"
    worktree = "" if loop.folder == loop.shared else f" in worktree {loop.folder.parent.name}"
    text = os.fsdecode(file.read_bytes()) if file.exists() else ""
    return file, text, f"# `thermite detach`{worktree} removes the next line\n"


def _listed(loop: Loop) -> list[str]:
    _, text, comment = _exclude_file(loop)
    return re.findall(f"{re.escape(comment)}(.*)\n", text)


def _list(loop: Loop, patterns: list[str]) -> None:
    file, before, comment = _exclude_file(loop)
    ours = "".join(f"{comment}{pattern}\n" for pattern in dict.fromkeys(patterns))
    # Ours come first, so that the user's last line needs no line break.
    if (after := ours + re.sub(f"{re.escape(comment)}.*\n", "", before)) != before:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(os.fsencode(after))
