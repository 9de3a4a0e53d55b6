"""A small log, and a way to read one without a database."""

from sync.imports.contents import read_with
from sync.imports.log import Choices, Warnings

HEADER = ("commit", "val_loss", "memory_gb", "status", "description")
ROWS = [
    ("a1b2c3d", "2.0000", "4.1", "keep", "baseline"),
    ("b2c3d4e", "1.5000", "4.1", "keep", "tie the embeddings"),
    ("c3d4e5f", "1.8000", "4.4", "discard", "wider layers, fewer of them"),
    ("d4e5f6a", "0.0000", "0.0", "crash", "double the batch"),
    ("e5f6a7b", "1.4000", "9.0", "discard", "a deeper model that does not fit"),
    ("f6a7b8c", "1.2000", "4.2", "keep", "longer warmup"),
    ("a7b8c9d", "1.3000", "4.0", "discard", "no dropout"),
]


def table(rows=ROWS, header=HEADER, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + list(rows))


def read(text, *, name="results.tsv", metric=None, direction=None):
    """The log, with its `warnings`."""
    warnings = Warnings()
    content = text if isinstance(text, bytes) else text.encode()
    log = read_with(name, content, Choices(metric, direction), warnings)
    log.warnings = warnings.as_list()
    return log


def gist(log):
    return [(row.description, row.status, row.value, row.delta) for row in log.rows]
