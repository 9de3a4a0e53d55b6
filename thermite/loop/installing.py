"""Has git run the hook after each commit, beside the hooks that the repository already has.

Usually that is one line in `.git/hooks/post-commit`. But `core.hooksPath` may name a folder in the working
tree or one that other repositories share, and a hook may be no shell script. Those are left as they are:
this repository gets a folder of stand-ins, which pass each call on to them.
"""

import contextlib
import fcntl
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from thermite.loop import git, state
from thermite.loop.state import HOOK_KEY, Loop

# It does nothing once the setting is gone, wherever another tool has copied it.
_LINE = f'eval "$(git config --local {HOOK_KEY})" || true  # `thermite detach` removes this line\n'.encode()
_OUR_LINES = re.compile(rb"(?m)^.*# `thermite detach` removes this line\n")
_SHEBANG = b"#!/bin/sh\n"
_SHELL = re.compile(rb"#!\s*\S*/(env\s+)?(ba|da|z)?sh\b[^\r\n]*\n")
_STAND_INS = "thermite-hooks"
# It looks the user's own folder up at each call, so that a move or a new setting cannot turn their hooks off.
_STAND_IN = f"""theirs=$(git config --path --get-all core.hooksPath | grep -v '/{_STAND_INS}$' | tail -n 1)
hook="${{theirs:-$(git rev-parse --git-common-dir)/hooks}}/${{0##*/}}"
[ ! -x "$hook" ] || exec "$hook" "$@"
""".encode()
# Passed on even if they do not exist yet. Others change what git does merely by existing, or run very often.
_USUAL_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit", "post-merge"),
    *("pre-rebase", "post-rewrite", "post-checkout", "pre-push"),
    *("applypatch-msg", "pre-applypatch", "post-applypatch"),
)


def use_this_installation(loop: Loop) -> None:
    with _alone(loop):
        _set_command(loop)


def repair(loop: Loop) -> None:
    """Installs the hook, also after a move or when another tool has displaced it. A sandbox may forbid it."""
    with contextlib.suppress(OSError), _alone(loop):
        if not loop.is_attached:
            return
        if not _has_command(loop):
            _set_command(loop)
        scope, theirs = _their_hooks_path(loop)
        hook = loop.git_dir / "hooks/post-commit"
        is_plain = not (theirs or hook.is_symlink() or hook.parent.is_symlink())
        if is_plain and (not hook.exists() or (os.access(hook, os.X_OK) and _SHELL.match(hook.read_bytes()))):
            if _hooks_path(loop).endswith(_STAND_INS):
                _remove_stand_ins(loop)
            _remove_lines(loop, keep=hook)
            hook.parent.mkdir(exist_ok=True)
            _add_line(hook)
        else:
            _remove_lines(loop, keep=hook if scope == "worktree" else None)  # other worktrees may need it
            _stand_in(loop, scope, loop.root / Path(theirs).expanduser() if theirs else hook.parent)


def note_root(loop: Loop) -> None:
    if loop.last_root != loop.root:
        with contextlib.suppress(OSError), _alone(loop):  # a sandbox may forbid it
            if loop.is_attached:
                loop.store_root()


def uninstall(loop: Loop) -> None:
    with _alone(loop):
        _remove_stand_ins(loop)
        _remove_lines(loop)
        for key in [key for key in loop.config if key.startswith("thermite.")]:
            git.run(loop.root, "config", "--local", "--unset-all", key)


def is_installed(loop: Loop) -> bool:
    hook = loop.root / git.run(loop.root, "rev-parse", "--git-path", "hooks/post-commit").removesuffix("\n")
    is_called = os.access(hook, os.X_OK) and bool(_OUR_LINES.search(hook.read_bytes()))
    return is_called and (is_outdated(loop) or _has_command(loop))


def is_outdated(loop: Loop) -> bool:
    """Whether it is as version 0.2.0 attached it."""
    return HOOK_KEY not in loop.config


def stamps(loop: Loop) -> list[tuple[int, ...]]:
    """Of the files that another tool changes when it displaces the hook."""
    hooks = [folder / "post-commit" for folder in (loop.git_dir / "hooks", _stand_ins(loop))]
    return [state.stamp(path) for path in (loop.git_dir / "config", *hooks)]


@contextlib.contextmanager
def _alone(loop: Loop) -> Iterator[None]:
    """All worktrees share the hooks. The lock is on the git directory itself, so it leaves no file."""
    folder = os.open(loop.git_dir, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _has_command(loop: Loop) -> bool:
    """The installation that ran `attach` may be gone."""
    command = shlex.split(loop.config.get(HOOK_KEY, ""))
    return bool(command) and Path(command[0]).exists() and Path(command[-1], "thermite").exists()


def _set_command(loop: Loop) -> None:
    """Also moves what version 0.2.0 kept where a sandboxed agent could change it."""
    if is_outdated(loop):
        for folder in loop.folders():
            if settings := loop.settings_in(folder):
                loop.store_settings(folder, settings)
        replaced = state.read(loop.shared / "hooks.json")
        if replaced and _their_hooks_path(loop) == (replaced["scope"], replaced["ours"]):
            change = ["--", "core.hooksPath", replaced["theirs"]]
            change = change if replaced["theirs"] else ["--unset", "core.hooksPath"]
            git.run(loop.root, "config", f"--{replaced['scope']}", *change)
            shutil.rmtree(loop.shared / "hooks", ignore_errors=True)
    git.run(loop.root, "config", "--local", HOOK_KEY, shlex.join(state.command_for("hook")))
    for folder in loop.folders():
        for name in ("settings.json", "on-commit", "hooks.json"):
            (folder / name).unlink(missing_ok=True)


def _add_line(hook: Path) -> None:
    """First, since the script may end in `exit` or `exec`."""
    content = hook.read_bytes() if hook.exists() else _SHEBANG
    if (shebang := _SHELL.match(content)) and _OUR_LINES.findall(content) != [_LINE]:
        _rewrite(hook, shebang[0] + _LINE + _OUR_LINES.sub(b"", content[shebang.end() :]))


def _remove_lines(loop: Loop, keep: Path | None = None) -> None:
    """pre-commit renames the hook that it finds to `post-commit.legacy`, and lefthook to `….old`."""
    for hook in (loop.git_dir / "hooks").glob("post-commit*"):
        if hook != keep and hook.is_file() and _OUR_LINES.search(content := hook.read_bytes()):
            rest = _OUR_LINES.sub(b"", content)
            hook.unlink() if rest == _SHEBANG else _rewrite(hook, rest)


def _rewrite(hook: Path, content: bytes) -> None:
    """As a new file, since a shell may be halfway through the old one."""
    state.write(hook, content, mode=hook.stat().st_mode & 0o777 if hook.exists() else 0o755)


def _stand_ins(loop: Loop) -> Path:
    """Among the hooks, which sandboxes protect, unless that folder is a link to one of the user's."""
    hooks = loop.git_dir / "hooks"
    return (loop.git_dir if hooks.is_symlink() else hooks) / _STAND_INS


def _stand_in(loop: Loop, scope: str, theirs: Path) -> None:
    folder = _stand_ins(loop)
    folder.mkdir(parents=True, exist_ok=True)
    present = {
        path.name for path in theirs.glob("*") if re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+|update", path.name)
    }
    for name in {*_USUAL_HOOKS, *present} - {_STAND_INS}:
        if not (folder / name).exists():  # another tool may have installed its own here
            _rewrite(folder / name, _SHEBANG + _STAND_IN)
    _add_line(folder / "post-commit")
    # The user's `core.hooksPath` stays, and included files override it. The whole path holds only while the
    # repository is in this place. After a move the main worktree falls back on the relative one.
    here = re.sub(r"[][*?\\]", r"\\\g<0>", str(loop.git_dir))
    paths = {"**/.git": Path(".git", folder.relative_to(loop.git_dir)), here: folder, f"{here}/": folder}
    wanted, beside = {}, loop.folder.parent if scope == "worktree" else loop.git_dir
    for pattern, path in paths.items():
        file = folder / ("here.config" if path.is_absolute() else "moved.config")
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(path))
        if state.read_bytes(file) != (content := os.fsencode(f'[core]\n\thooksPath = "{quoted}"\n')):
            state.write(file, content, mode=0o644)
        wanted[f"includeif.gitdir:{pattern}.path"] = os.path.relpath(file, beside)
    if _hooks_path(loop) != str(folder):
        _remove_includes(loop)
        for key, value in wanted.items():
            git.run(
                loop.root, "config", "--worktree" if scope == "worktree" else "--local", "--add", key, value
            )


def _remove_stand_ins(loop: Loop) -> None:
    if _stand_ins(loop).exists():
        _remove_includes(loop)
        shutil.rmtree(_stand_ins(loop))


def _remove_includes(loop: Loop) -> None:
    for scope in ("--local", "--worktree"):
        listed = git.run(loop.root, "config", scope, "--list", "-z", may_fail=True).split("\0")
        for key in {
            entry.partition("\n")[0] for entry in listed if re.search(f"{_STAND_INS}/.*config$", entry)
        }:
            git.run(loop.root, "config", scope, "--unset-all", key, _STAND_INS)


def _hooks_path(loop: Loop) -> str:
    return git.run(loop.root, "config", "core.hooksPath", may_fail=True).removesuffix("\n")


def _their_hooks_path(loop: Loop) -> tuple[str, str]:
    """Which of git's settings files gives the user's own `core.hooksPath`, and what it is."""
    said = git.run(loop.root, "config", "--show-scope", "--get-all", "core.hooksPath", may_fail=True)
    theirs = [line.partition("\t")[::2] for line in said.splitlines() if not line.endswith(f"/{_STAND_INS}")]
    return theirs[-1] if theirs else ("", "")
