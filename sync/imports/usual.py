"""The files in which loops and people usually keep their records. It imports nothing heavy."""

import hashlib
from pathlib import Path

# In lower case. Logs of results come first.
_RESULTS = (
    "results.tsv",
    ".auto/log.jsonl",
    "autoresearch.jsonl",
    "autoresearch-results.tsv",
    "autoresearch-results/results.tsv",
    "research-results.tsv",
    "results.csv",
    "results.jsonl",
    "experiments.tsv",
    "experiments.csv",
    "experiments.jsonl",
)
_JOURNALS = ("experiments.md", "docs/experiments.md", "experiment_log.md", "research_log.md")
_SESSIONS = (".auto/prompt.md", "autoresearch.md")
_IDEAS = (".auto/ideas.md", "autoresearch.ideas.md", "ideas.md")


def key_of_line(line: bytes) -> str:
    """How a loop names a row that has no commit of its own: it stays the same when the log is sorted."""
    return f"line-{hashlib.blake2b(line.strip(), digest_size=8).hexdigest()}"


def logs_in(folder: Path) -> list[Path]:
    """A session file beside a log of results tells the same tries again, so it is then left out."""
    inner = {name.partition("/")[0] for name in (*_RESULTS, *_JOURNALS) if "/" in name}
    paths = sorted(folder.iterdir())
    paths += [
        path for part in paths if part.name.lower() in inner and part.is_dir() for path in part.iterdir()
    ]
    files = {path.relative_to(folder).as_posix().lower(): path for path in paths}
    results, journals, sessions, ideas = (
        [files[name] for name in names if name in files and files[name].is_file()]
        for names in (_RESULTS, _JOURNALS, _SESSIONS, _IDEAS)
    )
    return (results or sessions) + journals + ideas
