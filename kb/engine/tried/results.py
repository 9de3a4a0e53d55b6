"""What one try's result shows, once its run has weighed it."""

from collections.abc import Hashable

from kb.protocol.tries import Try

# Where the noise is unknown, a difference of this fraction is taken to mean something.
SIZEABLE = 0.01


def is_telling(one: Try) -> bool:
    """Whether its result is more than luck, as far as can be known."""
    if one.doubted or one.suspect or one.strength != "unknown":
        return one.strength == "clear" and not (one.doubted or one.suspect)
    if one.reported_by == "judge":  # which weighs the noise itself
        return one.outcome in ("won", "regress")
    return abs(one.delta or 0) >= SIZEABLE


def has_won(one: Try) -> bool:
    """A win that is not known to be luck or a cheat."""
    is_worse = one.delta is not None and one.delta <= 0  # a loop may keep a small loss for being simpler
    return one.outcome == "won" and one.strength != "within_noise" and not (one.suspect or is_worse)


def has_lost(one: Try) -> bool:
    """A loss that is not known to be luck. A crash is none: it says that the code broke."""
    is_better = one.delta is not None and one.delta > 0
    return one.outcome in ("regress", "neutral") and one.strength != "within_noise" and not is_better


def is_a_near_miss(one: Try) -> bool:
    """It measured better and was not kept. A judge that gave a reason had more to go by than the figure."""
    is_ruled_out = one.reported_by == "judge" and one.reason and not one.doubted
    return one.outcome in ("regress", "neutral") and (one.delta or 0) > 0 and not is_ruled_out


def takes_out_a_cheat(one: Try) -> bool:
    """Whether it only undoes a win that is suspect or retracted."""
    return bool(one.undid and (one.undid.suspect or one.undid.retracted))


def sole_idea(one: Try) -> str | None:
    """The idea that its result is about. A try that changed several things is no proof about one of them."""
    is_one = len(one.ideas) == 1 and (one.is_tagged or not one.rewrote)
    return one.ideas[0] if one.ideas and (is_one or (one.digest and not one.is_tagged)) else None


def is_only_settings(one: Try) -> bool:
    """Whether a diff or a list shows that it changed some settings and nothing else."""
    return one.from_code and bool(one.settings) and not one.rewrote


def change_of(one: Try) -> Hashable:
    """Equal for the very same change, and None where that cannot be known."""
    if one.digest or one.rewrote or not one.settings:
        return one.digest and (one.digest, *one.scopes)
    return tuple(one.settings), None if one.from_code else one.wordings[0]


def steps_to(step: Try | None) -> list[Try]:
    """The kept changes that lead to this one, and itself. What its run went back from is not among them."""
    steps = []
    while step:
        steps.append(step)
        step = step.last_step
    return steps[::-1]


def size_of_win(win: Try) -> tuple[bool, float, tuple[str, int]]:
    """Sorts wins that can be trusted above the others."""
    return has_won(win) and not win.doubted, win.delta or 0, win.order
