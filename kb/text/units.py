"""The units that logs and settings write after a number, in lower case. A kilobyte is 1,024 bytes."""

MULTIPLES = {"k": 1e3, "m": 1e6, "thousand": 1e3, "million": 1e6, "billion": 1e9}
BYTES = {"byte": 1.0} | {
    f"{prefix}{unit}": 1024.0**power for power, prefix in enumerate("kmgt", 1) for unit in ("b", "ib")
}
SECONDS = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "millisecond": 1e-3, "s": 1, "sec": 1, "second": 1}
SECONDS |= {"min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600, "day": 86400}


def ratio(written: str, wanted: str) -> float | None:
    """How many of the wanted unit make one of the written one, if both measure the same thing."""
    one, other = _key(written), _key(wanted)
    if one == other:
        return 1
    return next(
        (scale[one] / scale[other] for scale in (BYTES, SECONDS) if {one, other} <= scale.keys()), None
    )


def _key(unit: str) -> str:
    folded = unit.casefold()  # which also makes the micro sign a Greek mu
    return "byte" if folded == "b" else folded if folded in SECONDS else folded.removesuffix("s")
