"""What is on disk, read while real processes add and remove files."""

import contextlib


def contents(folder):
    """Each file's bytes, by its path. A reading that loses a file starts again: its text may have moved."""
    while True:
        with contextlib.suppress(FileNotFoundError):
            return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def files_holding(text, *folders):
    files = (file for folder in folders for file in contents(folder).items())
    return [str(path) for path, held in files if text.encode() in held]
