"""`thermite kb summary`, `setting` and `export`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer

from kb.protocol.errors import Refusal
from kb.protocol.outcomes import percent
from kb.protocol.text import counted, cut, one_line
from thermite.cli.output import AsJson, say, say_bytes, say_json, tell
from thermite.cli.remote import Campaigns, control, joined

app = typer.Typer()

Json = Mapping[str, Any]


class ExportFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


@app.command()
def summary(
    campaigns: Campaigns = None,
    since: Annotated[str | None, typer.Option(help="A span such as 12h or 7d, or a time.")] = None,
    limit: Annotated[int, typer.Option(help="The length of each list.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Tell what happened: the runs, the largest wins, dead ends, and where runs disagree."""
    answer = control().get("/v1/kb/summary", campaigns=joined(campaigns), since=since, limit=limit)
    tell(answer, as_json, "\n".join(_summary_lines(answer)))


@app.command()
def setting(
    name: Annotated[list[str] | None, typer.Argument(help="Or words of it. None lists the settings.")] = None,
    campaigns: Campaigns = None,
    offset: Annotated[int, typer.Option(help="How many settings to pass over.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Show every value that was tried for a setting, and the value that each run kept."""
    q, tries = " ".join(name or []), None if name or as_json else 0
    answer = control().get("/v1/kb/settings", campaigns=joined(campaigns), q=q, offset=offset, tries=tries)
    if as_json:
        return say_json(answer)
    found = answer["settings"]
    if not found:
        return say("No try changed a setting of that name." if name else "No try has changed a setting yet.")
    if name:
        say("\n".join([*_setting_lines(found[0]), *(["", "Others like it:"] if found[1:] else [])]))
    for one in found[1:] if name else found:
        say(_named(one))
    return say(f"There is more: add --offset {offset + len(found)}.") if answer["more"] else None


@app.command()
def export(
    campaigns: Campaigns = None,
    format: Annotated[
        ExportFormat | None,
        typer.Option(case_sensitive=False, help="CSV, which is the default, or one JSON object a line."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Print one row for each try, for pandas or a spreadsheet."""
    if as_json and format == ExportFormat.CSV:
        raise Refusal("give --json or --format csv, not both")
    format = format or (ExportFormat.JSONL if as_json else ExportFormat.CSV)
    say_bytes(control().download(f"/v1/kb/tries.{format}", campaigns=joined(campaigns)))


def _summary_lines(answer: Json) -> Iterator[str]:
    since = f" since {answer['since']}" if answer["since"] else ""
    tries, won = counted(answer["tries"], "try", "tries"), answer["outcomes"].get("won", 0)
    yield f"{tries} in {counted(answer['run_count'], 'run')}{since}: {won:,} won."
    sections = {
        "Runs": map(_run, answer["runs"]),
        "Largest wins": map(_try, answer["wins"]),
        "Suspect wins": map(_try, answer["suspects"]),
        "Dead ends": map(_idea, answer["dead_ends"]),
        "Won in one run, lost in another": map(_conflict, answer["conflicts"]),
        "Paid for again": (f"{_try(one)}, as did {_try(one['earlier'])}" for one in answer["repeats"]),
    }
    for heading, lines in sections.items():
        if listed := [f"- {line}" for line in lines]:
            yield from ["", f"{heading}:", *listed]
    if without := answer["without_idea"]:
        tries = counted(without, "try", "tries")
        yield f"\nNo idea is known for {tries}, so dead ends may be missing: see `thermite tag`."


def _run(run: Json) -> str:
    facts = [f"tries {run['tries']:,}, won {run['outcomes'].get('won', 0):,}"]
    if best := run["best"]:
        gain = f" ({percent(best['gain'])})" if best["gain"] and "%" not in best["words"] else ""
        facts.append(f"best {best['words']}{gain}{_doubt(best, lucky='last step within the noise')}")
    if noise := run["noise"]:
        facts.append(f"noise {noise['sd']:.2g}")
    return one_line(f"{run['run']} ({run['campaign']}, {run['status']}): {', '.join(facts)}")


def _try(one: Json) -> str:
    from kb.engine.tried.sentences import win_name

    name = win_name(one["title"], one["changes"])
    return f"{_delta(one)}{name} [#{one['id']}, {one['run']}]{_doubt(one)}"


def _idea(idea: Json) -> str:
    doubted = f" ({idea['doubted']:,} doubted)" if idea["doubted"] else ""
    return f"{cut(one_line(idea['title']), 90)}: {idea['tally']['sentence']}{doubted}"


def _conflict(idea: Json) -> str:
    def runs(way: str) -> str:
        sides = idea[f"{way}_in"]
        more = idea[f"runs_{way}"] - len(sides)
        return f"{way} in {', '.join(side['run'] for side in sides)}" + (
            f" and {more:,} more" if more else ""
        )

    return f"{_idea(idea)}\n  {runs('won')}; {runs('lost')}"


def _named(setting: Json) -> str:
    aliases = f" (also {', '.join(setting['aliases'])})" if setting["aliases"] else ""
    return one_line(f"{setting['name']}{aliases}: {counted(setting['count'], 'try', 'tries')}")


def _setting_lines(setting: Json) -> Iterator[str]:
    from kb.engine.tried import OUTCOME_WORDS

    shown = len(setting["tries"])
    yield _named(setting) + (f", of which these are the last {shown:,}" if shown < setting["count"] else "")
    if unread := setting["unread"]:
        yield f"These name it, but their change could not be read: {' '.join(f'#{pk}' for pk in unread)}"
    by_run = defaultdict(list)
    for one in setting["tries"]:
        by_run[one["campaign"], one["run"]].append(one)
    for (campaign, run), tries in by_run.items():
        kept = [
            k["value"] or "a value that is not known"
            for k in setting["kept"]
            if (k["campaign"], k["run"]) == (campaign, run)
        ]
        yield f"\n{run} ({campaign}) kept {one_line(', '.join(kept))}"
        for one in tries:
            change = one_line(f"{one['before'] or '?'} → {one['after'] or '?'}")
            yield f"  {change}: {OUTCOME_WORDS[one['outcome']]} {_delta(one)}[#{one['id']}]{_doubt(one)}"


def _delta(one: Json) -> str:
    return "" if one["delta"] is None else f"{percent(one['delta'])} "


def _doubt(one: Json, *, lucky: str = "within the noise") -> str:
    remarks = [lucky] * (one["strength"] == "within_noise") + ["doubted"] * bool(one["doubted"])
    return "".join(f" ({one_line(remark)})" for remark in [*remarks, *one.get("suspect", ())])
