"""Settings of the interpreter for a server that handles items and requests by the thousand."""

import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def tune_memory() -> None:
    """Call it once the modules are loaded, and before any thread starts."""
    # A report makes thousands of short-lived objects, and each full collection would walk every module too.
    gc.freeze()
    gc.set_threshold(50_000)
    # After each query a thread waits this long for every busy thread. At the default 5 ms, searches queue.
    sys.setswitchinterval(0.001)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # glibc gives each thread a heap of its own, and each would stay as large as the largest merge it ran.
        mallopt(_M_ARENA_MAX, 1)
        # By default this threshold grows to 32 MiB, and freed blobs of that size leave holes in the heap.
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        # The call above leaves this threshold at 128 KiB: each report would free memory, and ask again.
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)
