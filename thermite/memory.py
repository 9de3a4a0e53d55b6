"""Settings of the interpreter for a server that handles items by the thousand."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8  # from malloc.h


def tune_memory() -> None:
    """Call it once the modules are loaded, and before any thread starts."""
    # A report makes thousands of short-lived objects, and each full collection would walk every module too.
    gc.freeze()
    gc.set_threshold(50_000)
    # glibc gives each thread a heap of its own, and each would stay as large as the largest merge it ran.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
