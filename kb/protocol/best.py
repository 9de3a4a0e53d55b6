"""The one rule for a run's best."""

# A kept result that gains this much in one step, on a metric that cannot go below 0, did not run properly.
TOO_GOOD = 0.999


def is_too_good(value: float, *, base: float | None, lower_is_better: bool) -> bool:
    """Whether a loss or a time fell to nothing at once. A count may really reach 0."""
    if not (lower_is_better and base and base > 0) or float(base).is_integer():
        return False
    return 0 <= value <= base * (1 - TOO_GOOD)
