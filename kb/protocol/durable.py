"""Writes that survive a power cut."""

import os
import sys
from contextlib import suppress


def flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the drive's own cache
        import fcntl

        with suppress(OSError):  # network file systems do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
