"""Has git run the hook after each commit, beside the hooks that the repository already has.

Usually that is one line in `.git/hooks/post-commit`. But `core.hooksPath` may name a folder in the working
tree or one that other repositories share, and a hook may be no shell script. Those are left as they are:
this repository gets a folder of hooks that pass each call on to them.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from thermite.loop import git, state
from thermite.loop.state import Loop

_LINE = b'sh "$(dirname "$0")/../thermite/on-commit" || true  # `thermite detach` removes this line\n'
FILES = ("on-commit", "hooks", "hooks.json")  # in the main worktree's state
_SHEBANG = b"#!/bin/sh\n"
_SHELL = re.compile(rb"#!\s*\S*/(env\s+)?(ba|da|z)?sh\b[^\r\n]*\n")
# Passed on even if they do not exist yet. Others change what git does merely by existing, or run very often.
_USUAL_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge"),
    *("pre-rebase", "post-rewrite", "post-checkout", "pre-push"),
    *("applypatch-msg", "pre-applypatch", "post-applypatch"),
)


def install(loop: Loop) -> None:
    uninstall(loop)
    command = shlex.join(state.command_for("hook"))
    state.write(loop.shared / "on-commit", os.fsencode(f"exec {command}\n"))
    scope, configured = _hooks_path(loop)
    hook = _usual_folder(loop) / "post-commit"
    content = state.read_bytes(hook) or _SHEBANG
    is_plain = not (hook.is_symlink() or hook.parent.is_symlink())
    shebang = _SHELL.match(content)
    if configured is None and is_plain and shebang and (not hook.exists() or os.access(hook, os.X_OK)):
        hook.parent.mkdir(exist_ok=True)
        if not hook.exists():
            hook.touch(mode=0o755)
        # First, since the script may end in `exit` or `exec`.
        hook.write_bytes(shebang[0] + _LINE + content[shebang.end() :])
    else:
        _stand_in(loop, scope, configured)


def uninstall(loop: Loop) -> None:
    hook = _usual_folder(loop) / "post-commit"
    if _LINE in (content := state.read_bytes(hook)):
        if content == _SHEBANG + _LINE:
            hook.unlink()
        else:
            hook.write_bytes(content.replace(_LINE, b""))
    if replaced := state.read(loop.shared / "hooks.json"):
        if _hooks_path(loop)[1] == replaced["ours"]:
            change = (
                ["core.hooksPath", replaced["theirs"]]
                if replaced["theirs"]
                else ["--unset", "core.hooksPath"]
            )
            git.run(loop.root, "config", f"--{replaced['scope']}", *change)
        shutil.rmtree(loop.shared / "hooks", ignore_errors=True)
        (loop.shared / "hooks.json").unlink()
    (loop.shared / "on-commit").unlink(missing_ok=True)


def is_installed(loop: Loop) -> bool:
    """Other tools overwrite hooks, and set `core.hooksPath`. The Python that ran `attach` may be gone."""
    hook = loop.root / git.run(loop.root, "rev-parse", "--git-path", "hooks/post-commit").removesuffix("\n")
    is_called = os.access(hook, os.X_OK) and b"/on-commit" in hook.read_bytes()
    command = shlex.split(os.fsdecode(state.read_bytes(loop.shared / "on-commit")))
    return is_called and bool(command) and Path(command[1]).exists()


def _stand_in(loop: Loop, scope: str, configured: str | None) -> None:
    # Git runs hooks from the working tree's root, where a relative path starts.
    theirs = Path(configured).expanduser() if configured else _usual_folder(loop)
    present = {path.name for path in (loop.root / theirs).glob("*") if re.fullmatch(r"[a-z0-9-]+", path.name)}
    folder = loop.shared / "hooks"
    for name in {*_USUAL_HOOKS, *present}:
        target = shlex.quote(os.path.join(".", theirs, name))  # noqa: PTH118 (a Path drops the dot)
        first = 'sh "$(dirname "$0")/../on-commit"\n' if name == "post-commit" else ""
        state.write(
            folder / name, os.fsencode(f'#!/bin/sh\n{first}[ ! -x {target} ] || exec {target} "$@"\n')
        )
        (folder / name).chmod(0o700)
    is_own = scope in ("local", "worktree")
    replaced = {"scope": scope if is_own else "local", "theirs": configured if is_own else None}
    state.write(loop.shared / "hooks.json", replaced | {"ours": str(folder)})
    git.run(loop.root, "config", f"--{replaced['scope']}", "core.hooksPath", str(folder))


def _hooks_path(loop: Loop) -> tuple[str, str | None]:
    """Which of git's settings files sets `core.hooksPath`, and to what."""
    said = git.run(loop.root, "config", "--show-scope", "--default=", "--get", "core.hooksPath")
    scope, _, value = said.removesuffix("\n").partition("\t")
    return scope, value or None


def _usual_folder(loop: Loop) -> Path:
    return loop.shared.parent / "hooks"
