"""What is on disk, read while real processes add and remove files."""


def files_under(folder):
    """Each file's bytes, by its path. A reading that loses a file starts again: its text may have moved."""
    while True:
        try:
            return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        except FileNotFoundError:
            if not folder.exists():
                return {}


def files_holding(text, *folders):
    files = (file for folder in folders for file in files_under(folder).items())
    return [str(path) for path, held in files if text.encode() in held]
