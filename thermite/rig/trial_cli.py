"""`thermite-trial`: what an agent calls inside a trial.

Agents call it constantly, so it imports only the little of the standard library that it needs.
"""

import argparse
import json
import os
import re
import socket
import sys
import time

TYPE_CHECKING = False  # spares importing `typing`
if TYPE_CHECKING:
    from typing import NoReturn

PATIENCE_SECONDS = 30  # for a harness that is restarting
_CONTROL_CHARACTERS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_ALSO = "another wording, with the names that the code and the log would use"


class Failure(Exception):
    pass


def _text(given: str) -> str:
    return _file("-") if given == "-" else given


def _file(path: str, newline: str | None = None) -> str:
    try:
        with open(0 if path == "-" else path, encoding="utf-8-sig", newline=newline) as file:  # noqa: PTH123
            return file.read(8 * 2**20)  # a file this long is refused, so none is stored cut
    except (OSError, UnicodeDecodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path} as UTF-8 text: {error}") from None


def _diff_file(path: str) -> str:
    return _file(path, newline="")  # a patch to a file with CRLF line ends applies only with them


def _about(given: str) -> dict[str, str]:
    kind, colon, ref = given.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError("must be TYPE:ID, such as attempt:a-0001")
    return {"type": kind, "id": ref}


def change_in(given: str) -> dict[str, str | None]:
    setting, equals, values = given.partition("=")
    if not (equals and setting.strip()):
        raise argparse.ArgumentTypeError(
            "must be SETTING=AFTER or 'SETTING=BEFORE->AFTER', such as 'lr=0.1->0.2'"
        )
    before, _, after = values.replace("→", "->").rpartition("->")
    return {"setting": setting.strip(), "before": before.strip() or None, "after": after.strip() or None}


def _list(given: str) -> list[str]:
    return [part.strip() for part in given.split(",") if part.strip()]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        """One line, like every other failure."""
        self.exit(2, _printable(f"thermite-trial: {message} (see `{self.prog} --help`)\n"))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="thermite-trial",
        description="Record your work and search past research. Give a text as - to read standard input.",
    )
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    def verb(name: str, tool: str, text: str | None, summary: str) -> argparse.ArgumentParser:
        one = verbs.add_parser(name, help=summary, description=summary)
        one.set_defaults(tool=tool)
        one.add_argument("--json", action="store_true", help="print JSON")
        if text:
            one.add_argument(text, type=_text, metavar=text.upper())
        return one

    def several(one: argparse.ArgumentParser, option: str, field: str, metavar: str) -> None:
        one.add_argument(option, dest=field, type=_list, action="extend", metavar=f"{metavar},…")

    def changes(one: argparse.ArgumentParser) -> None:
        summary = "SETTING=AFTER or 'SETTING=BEFORE->AFTER'; may be repeated"
        one.add_argument(
            "--change", dest="changes", type=change_in, action="append", metavar="CHANGE", help=summary
        )

    def diff(one: argparse.ArgumentParser) -> None:
        one.add_argument(
            "--diff", type=_diff_file, metavar="PATH", help="a diff in place of the repository's"
        )

    one = verb("check", "check", None, "before you run it: was this idea, or else the trial's diff, tried?")
    one.add_argument("idea", nargs="*", metavar="IDEA")
    one.add_argument("--also", action="append", metavar="WORDING", help=_ALSO)
    changes(one)
    diff(one)

    one = verb("note", "note", "text", "keep a field note")
    one.add_argument(
        "--kind", required=True, help="observation, decision, surprise, question, lesson or note"
    )
    one.add_argument("--about", type=_about, metavar="TYPE:ID", help="a record of this run")

    one = verb("tried", "tried", "idea", "ask whether an idea was tried, and how it ended")
    one.add_argument("--also", action="append", metavar="WORDING", help=_ALSO)
    one.add_argument("--limit", type=int)

    one = verb("search", "search_past_research", None, "search past research")
    one.add_argument("query", nargs="*", metavar="WORD")
    several(one, "--kinds", "kinds", "KIND")
    one.add_argument("--limit", type=int)
    one.add_argument("--mode", help="words (every word must match) or ranked (any word, best first)")
    one.add_argument("--ranked", dest="mode", action="store_const", const="ranked", help="--mode ranked")

    one = verb("propose", "propose_experiment", "title", "propose an experiment")
    one.add_argument("--details", type=_text)
    one.add_argument("--why")
    one.add_argument("--family", help="its direction")
    changes(one)

    one = verb("submit", "submit_attempt", "hypothesis", "hand your attempt to the judge")
    one.add_argument("--claim", help="the effect that you expect or measured")
    one.add_argument("--idea", metavar="NAME", help="the kind of change, such as “raise the batch size”")
    one.add_argument("--flaw", dest="known_flaws", action="append", metavar="TEXT", help="may be repeated")
    one.add_argument("--id", help="an id of your own, such as a- and the commit")
    changes(one)
    diff(one)

    one = verb("source", "add_source", "url", "record a source, with the text that you read")
    one.add_argument("--title")
    read = one.add_mutually_exclusive_group()
    read.add_argument("--text", type=_text)
    read.add_argument("--file", dest="text", type=_file, metavar="PATH")

    one = verb("claim", "add_claim", "text", "record a claim, verified when its quote is in its source")
    one.add_argument("--source", metavar="ID")
    one.add_argument("--quote")
    one.add_argument("--question", type=int, metavar="N")

    several(verb("research-note", "add_note", "text", "keep a research note"), "--sources", "sources", "ID")
    several(
        verb("hypothesis", "add_hypothesis", "text", "record a hypothesis"), "--claims", "supporting", "ID"
    )

    one = verb("finding", "add_finding", "statement", "record a finding")
    several(one, "--claims", "claims", "ID")
    one.add_argument("--summary")
    one.add_argument("--why", help="why it matters")

    one = verb("usage", "report_usage", None, "say how many turns and tokens the trial has used")
    for option in ("--turns", "--tokens-in", "--tokens-out"):
        one.add_argument(option, type=int, metavar="N")

    verb("brief", "brief", None, "print your brief as it stands now")
    return parser


def _exchange(url: str, request: bytes) -> tuple[int, dict]:
    """One HTTP/1.0 request, whose answer ends with the connection. http.client is slow to import."""
    host, _, port = url.removeprefix("http://").rstrip("/").rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout=600) as connection:
        connection.sendall(request)
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head[9:12]), json.loads(body)


def _call(tool: str, given: dict[str, object]) -> dict:
    url, token = os.environ.get("THERMITE_HARNESS_URL"), os.environ.get("THERMITE_TRIAL_TOKEN")
    if not (url and token):
        raise Failure("not inside a trial: start the agent with `thermite rig exec`")
    body = json.dumps(given).encode()
    if len(body) > 8 * 2**20:
        raise Failure("the text is larger than 8 MiB")
    # Each retry has the same key, so a record whose answer was lost is not made twice.
    head = (
        f"POST /v1/tools/{tool} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n"
        f"Idempotency-Key: {os.urandom(16).hex()}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            status, answer = _exchange(url, head.encode() + body)
        except PermissionError:
            raise Failure("a sandbox keeps this command from the harness: use the MCP tools") from None
        except (OSError, ValueError) as error:
            if time.monotonic() > deadline:
                raise Failure(f"cannot reach the harness at {url}: {error}") from None
            time.sleep(0.2)
            continue
        if status == 200:
            return answer
        raise Failure("unauthorized: this trial has ended" if status == 401 else answer["error"])


def _trials_diff() -> str | None:
    path, base = os.environ.get("THERMITE_REPOSITORY"), os.environ.get("THERMITE_BASE_COMMIT")
    if not (path and base):
        return None
    from thermite.rig.checkout import Checkout  # only the verbs that run git pay for this import

    try:
        return Checkout(path, base).diff()
    except OSError as error:
        print(_printable(f"thermite-trial: the diff is left out: {error}"), file=sys.stderr)
        return None


def _printable(text: str) -> str:
    """Other agents wrote much of what is printed, so a terminal's control codes are taken out."""
    return re.sub(_CONTROL_CHARACTERS, "\ufffd", text)


def main() -> None:
    given = {name: value for name, value in vars(_parser().parse_args()).items() if value is not None}
    tool, as_json = given.pop("tool"), given.pop("json")
    if "query" in given:
        given["query"] = " ".join(given["query"])
    if tool == "check" and (words := given.pop("idea")):
        given["idea"] = _text(" ".join(words))
    wants_diff = tool == "submit_attempt" or (tool == "check" and not given)
    if wants_diff and "diff" not in given and (diff := _trials_diff()):
        given["diff"] = diff
    try:
        if tool == "check" and not given:
            raise Failure("nothing to check: give an idea, since the trial has changed no file in git")
        said = _call(tool, given)
    except Failure as failure:
        sys.exit(_printable(f"thermite-trial: {failure}"))
    print(json.dumps(said["answer"], ensure_ascii=False, indent=2) if as_json else _printable(said["text"]))
