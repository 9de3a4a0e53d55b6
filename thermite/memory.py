"""Settings of the interpreter for a server that handles items by the thousand."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_memory() -> None:
    """Call it once the modules are loaded, and before any thread starts."""
    # A report makes thousands of short-lived objects, and each full collection would walk every module too.
    gc.freeze()
    gc.set_threshold(50_000)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # glibc gives each thread a heap of its own, and each would stay as large as the largest merge it ran.
        mallopt(_M_ARENA_MAX, 1)
        # Left alone, it learns to put even blobs of 32 MiB on the heap, where they leave holes.
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(
            _M_TRIM_THRESHOLD, 8 << 20
        )  # fixed by the line above, at so little that each report would trim
