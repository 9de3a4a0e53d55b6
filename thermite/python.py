"""The client for scripts, notebooks and sweeps: what `thermite.connect` gives. It loads no Django."""

import contextlib
import functools
import hashlib
import json
import logging
import math
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, SupportsFloat

from kb.protocol.errors import Refusal
from kb.protocol.events import MAX_CHANGES
from kb.protocol.items.item import MAX_BODY
from kb.protocol.names import NoteKind, require_name
from kb.protocol.text import cut
from kb.protocol.times import now_stamp
from kb.text.verdicts import answer_of
from thermite.client import Client, control_url
from thermite.home import control_dir, data_home
from thermite.loop.recording import Recording, may_pass

logger = logging.getLogger("thermite")

SEND_SECONDS = 3  # that a call waits for control to take the newest results
_TRIAL_STATUSES = {"COMPLETE": "done", "PRUNED": "pruned", "FAIL": "crash"}

Json = dict[str, Any]
Direction = Literal["lower", "higher"]


class AsWritten(NamedTuple):
    """A change from a shell, whose values are text of no known type."""

    before: str | None
    after: str | None


def connect(
    *,
    campaign: str,
    run: str | None = None,
    metric: str | None = None,
    direction: Direction | None = None,
    url: str | None = None,
    token: str | None = None,
) -> "Connection":
    """Nothing is sent yet, so this works while control is away. Recording needs a `run`.

    Without `url` and `token`, control is found as the command line finds it.
    """
    require_name(campaign, field="campaign")
    if direction not in (None, "lower", "higher"):
        raise Refusal("direction: must be lower or higher")
    with contextlib.closing(Client.from_environment(url=url, token=token)) as client:
        # The local control may come back on another port.
        is_local = not (url or os.environ.get("CONTROL_URL")) and client.url == control_url()
        address, token = None if is_local else client.url, client.token
    control = hashlib.sha256(os.fsencode(address or control_dir())).hexdigest()[:16]
    folder = data_home() / "records" / control / campaign
    recording = Recording(folder / require_name(run, field="run")) if run is not None else None
    if recording and metric and (earlier := recording.head.get("metricName", metric)) != metric:
        raise Refusal(f"metric: run {run} measures {earlier}: record {metric} in another run")
    return Connection(folder, recording, metric=metric, direction=direction, url=address, token=token)


class Connection:
    """One campaign, as one run sees it. Threads and processes may share it.

    A method raises `Refusal` if control refuses or is away, but for `record` and the callback.
    """

    def __init__(
        self,
        folder: Path,
        recording: Recording | None,
        *,
        metric: str | None,
        direction: Direction | None,
        url: str | None,
        token: str,
    ) -> None:
        self.campaign, self.metric, self.direction = folder.name, metric, direction
        self._recording = recording
        self._control = functools.partial(Client.from_environment, url=url, token=token)
        self._environment = {"THERMITE_TOKEN": token, "CONTROL_URL": url or ""}
        self._environment["THERMITE_CONTROL_DIR"] = str(control_dir())
        self._warned = ""
        for other in map(Recording, folder.glob("*/")):  # as after a reboot
            if other != recording and not other.is_sent:
                other.watch(self._environment)

    @property
    def run(self) -> str | None:
        """The run's name on control, once that has a result of it."""
        return self._recording.progress.get("run") if self._recording else None

    def record(
        self,
        description: str,
        *,
        value: SupportsFloat | None = None,
        status: str | None = None,
        changes: Mapping[str, Any] | None = None,
        idea: str | None = None,
    ) -> bool:
        """Keeps a result on disk, and sends it. Returns whether control has it: if not, it is sent later.

        `status` is a log's word, such as keep, discard or crash. Without one, a value that beats the run's
        best is kept. `changes` are the settings that differ from the kept ones.
        """
        if status and not answer_of(status):
            logger.warning("the status “%s” is not known, so this try has no outcome", status)
        given = dict(changes or {})
        more: Json = {"changes": {name: _stored(one) for name, one in given.items()}, "idea": idea}
        more["changed_from"] = {
            name: one.before for name, one in given.items() if isinstance(one, AsWritten) and one.before
        }
        return self._record(description, value, status, self.direction, more)

    def check(
        self, idea: str = "", *, also: Sequence[str] = (), changes: Mapping[str, Any] | None = None
    ) -> Json:
        """Whether it was tried. `["advice"]["action"]` is wait, skip, try or judge."""
        listed = [{"setting": name, "after": str(value)} for name, value in (changes or {}).items()]
        wordings = [also] if isinstance(also, str) else list(also)
        asker = {"campaign": self.campaign} if self._exists() else {"campaigns": [self.campaign]}
        return self._post("/v1/kb/tried", q=idea, also=wordings, changes=listed, **asker)

    def note(self, kind: NoteKind, text: str, *, about: int | None = None) -> Json:
        """Leaves a note for later agents, and returns its item. `about` is an item's id."""
        self._send()
        return self._post(f"/v1/campaigns/{self.campaign}/notes", kind=kind, text=text, about=about)

    def next(self, *, limit: int | None = None) -> list[Json]:
        """What is most worth the next experiment, best first."""
        return self._get("next", {"next": []}, limit=limit)["next"]

    def brief(self, *, budget: int | None = None) -> str:
        """What to know before the next experiment, in at most `budget` characters."""
        return self._get("brief", {"text": f"Control has no results of {self.campaign} yet."}, budget=budget)[
            "text"
        ]

    def tries(self) -> list[Json]:
        """The campaign's tries as rows of the export, which `pandas.DataFrame` takes."""
        if not self._exists():
            return []
        with contextlib.closing(self._control()) as client:
            rows = client.download("/v1/kb/tries.jsonl", campaigns=self.campaign)
        return [json.loads(row) for row in rows.splitlines()]

    def best_settings(self) -> Json:
        """The settings of the campaign's best result, as far as its run has stated them."""
        best = self._get("best", {"run": None, "settings": []}, run=None)
        tried = [
            change
            for row in self.tries()
            if row["run"] == best["run"]
            for change in row["changes"] or ()
            if change["before"] is not None or row["outcome"] == "won"  # a crash may precede the baseline
        ]
        settings = self._baseline_settings(best["run"]) if best["run"] else {}
        # What a setting was before its first try is the baseline's value too.
        settings |= {change["setting"]: change["before"] for change in reversed(tried)}
        settings |= {change["setting"]: change["after"] for change in best["settings"]}
        return {name: _parsed(value) for name, value in settings.items() if value is not None}

    def optuna_callback(self) -> Callable[[Any, Any], None]:
        """Records each finished trial of `study.optimize`. Of several objectives, the first is compared."""
        self._require_run()
        return self._record_trial

    def _baseline_settings(self, run: str) -> Json:
        with contextlib.closing(self._control()) as client:
            first = client.get("/v1/kb/items", campaign=self.campaign, run=run, kind="attempt")["items"]
        stated = next((item["changes"] for item in first if item["outcome"] is None), None)
        return {change["setting"]: change["after"] for change in stated or ()}

    def _record_trial(self, study: Any, trial: Any) -> None:
        try:
            status = _TRIAL_STATUSES[trial.state.name]
            first, *others = trial.values if status == "done" else [None]  # a pruned value is not final
            names = (study.metric_names or [f"objective_{n}" for n in range(1, len(others) + 2)])[1:]
            params = {name: _stored(one) for name, one in list(trial.params.items())[:MAX_CHANGES]}
            more = {"params": params, "trial": trial.number, "recorded_by": "optuna_callback"}
            more["metrics"] = dict(zip(names, others, strict=False))
            self._record(
                "", first, status, "lower" if study.directions[0].name == "MINIMIZE" else "higher", more
            )
        except Exception:  # an exception in a callback would end the study
            logger.exception("trial %s was not recorded", trial.number)

    def _record(
        self, text: str, value: SupportsFloat | None, status: str | None, direction: str | None, more: Json
    ) -> bool:
        number = None if value is None else float(value)
        if number is not None and not math.isfinite(number):
            number, status = None, status or "crash"
        row: Json = {"timestamp": now_stamp(), "description": cut(text, MAX_BODY), "status": status or "done"}
        row |= {"metric": number, **{name: part for name, part in more.items() if part or part == 0}}
        recording = self._require_run()
        recording.add(row, metric=self.metric, direction=direction)
        return not recording.is_watched and self._send()

    def _require_run(self) -> Recording:
        if not self._recording:
            raise Refusal("run: name the run that takes the results")
        return self._recording

    def _send(self) -> bool:
        """Whether control has every result. A thread does it, so that a frozen control holds up nothing."""
        if not (recording := self._recording) or recording.is_sent:
            return True
        refusals = [Refusal("control did not answer in time", status=503)]

        def send() -> None:
            try:
                recording.send(self._control)
                refusals.clear()
            except Refusal as refusal:
                refusals.append(refusal)

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        sender.join(SEND_SECONDS)
        for refusal in (failed := refusals[-1:]):
            if may_pass(refusal):
                recording.watch(self._environment)
            self._warn(f"results wait in {recording.folder}: {refusal.message}")
        return not failed

    def _post(self, path: str, **body: Any) -> Json:
        given = {name: part for name, part in (body | {"run": self.run}).items() if part}
        with contextlib.closing(self._control()) as client:
            return client.post(path, given)

    def _get(self, what: str, if_new: Json, **params: Any) -> Json:
        if not self._exists():
            return if_new
        with contextlib.closing(self._control()) as client:
            return client.get(f"/v1/campaigns/{self.campaign}/{what}", **({"run": self.run} | params))

    def _exists(self) -> bool:
        """Sends what waits, since a campaign begins with its first result. A script may ask before that."""
        self._send()
        try:
            with contextlib.closing(self._control()) as client:
                return bool(client.get(f"/v1/campaigns/{self.campaign}"))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            self._warn(f"campaign {self.campaign} is new, or this token may not read it")
            return False

    def _warn(self, message: str) -> None:
        if message != self._warned:
            logger.warning("%s", message)
        self._warned = message


def _stored(value: Any) -> Any:
    """A value in the form that `_parsed` gives back. A string such as "64" takes quotes to stay one."""
    if isinstance(value, AsWritten):
        return value.after or ""
    if isinstance(value, str):
        is_plain = value and _parsed(value.strip()) == value
        return value if is_plain else json.dumps(value, ensure_ascii=False)
    if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
        return json.dumps(value, ensure_ascii=False)  # or else control would join them
    return "None" if value is None else value


def _parsed(text: str) -> Any:
    """Control keeps a setting's value as text."""
    if text == "None":
        return None
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text
