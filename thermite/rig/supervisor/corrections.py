"""Brings the harness the owner's revokes and corrections, which also reach runs that are not running."""

from filelock import FileLock

from kb.protocol.answers import Correction
from kb.protocol.errors import Refusal
from kb.protocol.wire import checked
from thermite.rig.export_erasing import Redaction
from thermite.rig.feed import Corrections
from thermite.rig.log import log
from thermite.rig.state_files import StateFile
from thermite.rig.supervisor import syncing
from thermite.rig.supervisor.links import Links
from thermite.rig.supervisor.results import ResultsRepository

STATE_FILE = "corrections-state.json"


class CorrectionsState(StateFile):
    cursor: int = 0
    keeps_tags: bool = False  # an earlier release passed over them, so its corrections are read again


class FetchedCorrections(Corrections):
    next: int
    more: bool


def follow_corrections(links: Links) -> None:
    path = links.settings.home / STATE_FILE
    # The feed's lock: a page of past research that was fetched before a correction must not land after it.
    with FileLock((links.settings.home / syncing.STATE_FILE).with_suffix(".lock")):
        state = CorrectionsState.load(path)
        cursor = saved = state.cursor if state and state.keeps_tags else 0
        # Asking from one step back shows whether control still has the last correction that was seen.
        page = _page(links, after=max(cursor - 1, 0))
        if page.next < cursor:  # control was restored from an older backup
            cursor, page = 0, _page(links, after=0)
        while True:
            _apply(links, page.folders, [one for one in page.corrections if one["seq"] > cursor])
            if (cursor := page.next) != saved:
                CorrectionsState(cursor=cursor, keeps_tags=True).save(path)
            if not page.more:
                return
            page = _page(links, after=cursor)


def _page(links: Links, *, after: int) -> FetchedCorrections:
    answer = links.control.get(f"/v1/rigs/{links.rig}/corrections", after=after)
    page = checked(FetchedCorrections, answer, prefix="bad corrections from control: ")
    if page.more and page.next <= after:
        raise Refusal("bad corrections from control: next: does not move on")
    return page


def _apply(links: Links, folders: dict[str, list[str]], corrections: list[Correction]) -> None:
    body = Corrections(folders=folders, corrections=corrections).model_dump_json().encode()
    if len(body) > syncing.MAX_PART_BYTES and (half := len(corrections) // 2):
        _apply(links, folders, corrections[:half])
        _apply(links, folders, corrections[half:])
        return
    in_exports = links.harness.post("/v1/corrections", body)["in_exports"]
    results = ResultsRepository(links)
    for one, redactions in zip([one for one in corrections if one["erased"]], in_exports, strict=True):
        commits = [
            *dict.fromkeys(commit for each in redactions for commit in results.redact(Redaction(**each)))
        ]
        item = {"ledger": one["ledger"], "run": one["run"], "kind": one["kind"], "ref": one["ref"]}
        links.harness.post("/v1/erasures", {"item": item, "branch": results.branch, "commits": commits})
    if corrections:
        log("corrections applied", items=len(corrections))
