"""Connects a repository to a campaign, says how it stands, and disconnects it."""

import contextlib
import os
import platform
import shutil
from pathlib import Path
from typing import Any

from kb.protocol.errors import Refusal
from kb.protocol.names import require_name
from thermite.client import control_url
from thermite.home import control_dir
from thermite.loop import (
    connection,
    delivery,
    experiments,
    following,
    history,
    installing,
    log,
    state,
    watcher,
)
from thermite.loop.machine import this_machine
from thermite.loop.state import Loop, LoopSettings


def attach(
    *,
    loop: Loop,
    campaign: str,
    log_file: Path | None = None,
    diffs: bool | None = None,
    metric: str | None = None,
    direction: str | None = None,
    output_file: Path | None = None,
) -> None:
    """Attaching again keeps the choices that are not given anew. A refusal changes nothing."""
    require_name(campaign, field="--campaign")
    if log_file and log_file.is_dir():
        raise Refusal(f"--log: {log_file} is a folder")
    before = loop.settings if loop.is_attached else None
    url = control_url().rstrip("/")
    if not url.lower().startswith(("http://", "https://")):
        raise Refusal("CONTROL_URL: must start with http:// or https://")
    if before and before.url != url:
        if _issued_its_token(url, before):  # the same control, at a new address
            before = before._replace(url=url)
        elif not os.environ.get("CONTROL_URL"):
            url = before.url
    if not (log_file or before) and (nearer := log.usual_in(Path.cwd())) and Path.cwd() != loop.root:
        log_file = nearer
    chosen: dict[str, Any] = {
        "diffs": diffs,
        "metric": metric,
        "direction": direction,
        "gpu": this_machine().get("gpu"),
    }
    for name, path in (("log", log_file), ("output", output_file)):
        chosen[name] = path and (history.inside(loop.root, path) or str(path.resolve()))
    settings = (before or LoopSettings(url, "", campaign))._replace(
        url=url, campaign=campaign, **{name: value for name, value in chosen.items() if value is not None}
    )
    is_same = before is not None and (before.url, before.campaign) == (url, campaign)
    settings = _with_token(loop, settings, may_keep=is_same)

    installing.use_this_installation(loop)
    with loop.locked("sending"), loop.locked("state"):
        if before and not is_same:
            delivery.withdraw(loop, before)
        delivery.start_over(loop, keep_run=is_same and settings.token == (before and before.token))
        if before and before.log != settings.log:
            log.keep(loop, log.copy_of(loop) if is_same else b"", b"")
        loop.store_settings(loop.folder, settings)
    installing.repair(loop)
    try:
        delivery.deliver(loop)
    finally:
        watcher.start(loop)


def detach(*, loop: Loop) -> bool:
    """Whether control has everything. If not, what waits stays for the next `attach`."""
    settings = loop.settings
    if not loop.settings_in(loop.folder):
        raise Refusal("this worktree is attached through the main one: run `thermite detach` there")
    installing.repair(loop)
    others = loop.with_worktrees() if loop.folder == loop.shared else []
    leaving = [loop, *(other for other in others if not other.settings_in(other.folder))]
    delivered = [other for other in leaving if delivery.deliver_within(other, connection.QUICK_SECONDS)]
    loop.forget_settings()
    tokens_in_use = [kept.token for folder in loop.folders() if (kept := loop.settings_in(folder))]
    if not tokens_in_use:
        installing.uninstall(loop)
    for other in delivered:
        with other.locked("sending"):
            delivery.withdraw(other, settings)
            shutil.rmtree(other.folder, ignore_errors=True)
    if settings.token_id and settings.token not in tokens_in_use and (owners := _given_token(settings.url)):
        with contextlib.suppress(Refusal):  # only the owner revokes, and may not be here
            connection.delete(settings._replace(token=owners), f"/v1/tokens/{settings.token_id}")
    return delivered == leaving


def catch_up(*, loop: Loop, seconds: float, recheck: bool = False) -> None:
    """Mends the hook and sends what waits, as far as a sandbox allows. No command depends on it."""
    installing.repair(loop)
    delivery.deliver_within(loop, seconds, recheck=recheck)
    watcher.start(loop)


def status(*, loop: Loop) -> dict[str, Any]:
    """Sends what waits, if it can, and says what is left."""
    settings, problem = loop.settings, None
    try:
        connection.get(settings, f"/v1/campaigns/{settings.campaign}")
    except Refusal as refusal:
        problem = refusal.message
    with contextlib.suppress(OSError), loop.locked("state"):
        experiments.read_log(loop)
    catch_up(loop=loop, seconds=0 if problem else connection.QUICK_SECONDS, recheck=True)
    sent, path, experiment = delivery.sent_by(loop), log.path_of(loop), experiments.running(loop)
    copy = log.copy_of(loop)
    logs = [*map(state.read_bytes, log.waiting(loop)), copy, following.whole_rows(path, earlier=copy)]
    taken = next((text[:known] for text in logs if (known := sent.position.known_in(text))), b"")
    unsent = {line for text in logs for line in text.splitlines()[1:]} - set(taken.splitlines())
    return {
        "control": settings.url,
        "campaign": settings.campaign,
        "run": sent.run,
        "log": history.inside(loop.root, path) or str(path),
        "log_exists": path.exists(),
        "rows": sent.rows,
        "waiting": len(unsent - {b""}),
        "keeps_diffs": settings.diffs,
        "saved_diffs": len(experiments.saved(loop)),
        "running": experiment.title if experiment else None,
        "hook": installing.is_installed(loop),
        "problem": problem or sent.problem,
        "warnings": sent.warnings if copy else [],
    }


def _with_token(loop: Loop, settings: LoopSettings, *, may_keep: bool) -> LoopSettings:
    """A loop's token that is given is stored. The owner's is swapped for one, and never stored."""
    given = settings._replace(token=_given_token(settings.url), token_id=None)
    if not (given.token.isascii() and given.token.isprintable()):
        raise Refusal("THERMITE_TOKEN holds characters that no token has")
    is_owners = bool(given.token) and _is_owners(given)
    if given.token and not is_owners and _may_import(loop, given):
        return settings if given.token == settings.token else given
    if may_keep and (is_owners or not os.environ.get("THERMITE_TOKEN")) and _may_import(loop, settings):
        return settings
    if not given.token:
        raise Refusal(
            "found no control on this machine: start one with `thermite serve`, "
            "or paste the line from another's Connect page"
        )
    if not (is_owners and _may_import(loop, given)):
        raise Refusal(
            f"set THERMITE_TOKEN to the owner's token, or a loop's for campaign {settings.campaign}: "
            "control's Connect page gives the line to paste"
        )
    name = f"{platform.node()}: {loop.root.name}".encode(errors="replace").decode()[:80]
    made = connection.post(given, "/v1/tokens", {"role": "loop", "name": name, "campaign": settings.campaign})
    return settings._replace(token=made["token"], token_id=made["id"])


def _given_token(url: str) -> str:
    local = _local_token() if url == control_url().rstrip("/") else ""
    return (os.environ.get("THERMITE_TOKEN") or local).strip()


def _local_token() -> str:
    return state.read_bytes(control_dir() / "owner-token").decode().strip()


def _issued_its_token(url: str, settings: LoopSettings) -> bool:
    """Asked with the owner's token, since the loop's must not be sent to another control."""
    given = _given_token(url) if os.environ.get("CONTROL_URL") else _local_token()
    if not (given and given.isascii() and given.isprintable()):
        return False
    try:
        tokens = connection.get(settings._replace(url=url, token=given), "/v1/tokens")["tokens"]
    except Refusal:
        return False
    return any(token["prefix"] and settings.token.startswith(token["prefix"]) for token in tokens)


def _is_owners(settings: LoopSettings) -> bool:
    try:
        connection.get(settings, "/v1/tokens")
    except Refusal as refusal:
        if refusal.status != 401:
            raise
        return False
    return True


def _may_import(loop: Loop, settings: LoopSettings) -> bool:
    """Whether the token may import into the campaign. Raises if control cannot read the log."""
    path = log.path_of(loop, settings)
    fields = delivery.import_fields(settings, path) | {"dry_run": "true", "running": "[]"}
    try:
        connection.upload(
            settings,
            "/v1/imports",
            fields,
            {"file": (path.name, following.whole_rows(path, earlier=log.copy_of(loop)))},
        )
    except Refusal as refusal:
        if refusal.status in (401, 403, 404):
            return False
        if connection.may_pass(refusal):
            raise
        raise Refusal(f"{path}: {refusal.message}") from refusal
    return True
