"""Whether lower or higher is better."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kb.text.verdicts import BASELINE, DISCARD, KEEP, RAN
from sync.imports.log import Direction, Row, Undecided, Warnings, words_of

_SPELLINGS: dict[Direction, str] = {
    "lower": "lower low min minimize minimise smaller less down decrease",
    "higher": "higher high max maximize maximise larger bigger greater more up increase",
}
# In order: `error_rate` is an error and `tokens_per_sec` a throughput, before either is a rate or a time.
_NAMES: list[tuple[Direction, str]] = [
    ("lower", "loss bpb bpc bits ppl perplexity error errors err mse rmse mae mape wer cer nll fid regret"),
    ("lower", "latency cost issues warnings failures violations drawdown logloss rmsle smape brier"),
    ("lower", "pinball crps eer"),
    (
        "higher",
        "acc accuracy f1 f2 auc auroc precision recall bleu rouge ndcg mrr iou miou dice psnr ssim r2 map",
    ),
    ("higher", "reward sharpe sortino pnl profit elo win winrate pass passed passing success coverage"),
    ("higher", "throughput speed speedup fps qps rps tps mfu flops gflops tflops"),
    ("lower", "time runtime duration elapsed seconds sec secs ms us μs ns cycles"),
    ("lower", "size bytes kb mb gb memory vram rss allocations allocs"),
]
_SECONDS = ("s", "sec", "second")


class Votes(NamedTuple):
    """How many of a log's keeps and discards make sense for each direction."""

    lower: int
    higher: int

    @property
    def leans(self) -> Direction | None:
        if max(self) <= 2 * min(self):
            return None
        return "lower" if self.lower > self.higher else "higher"

    @property
    def shows(self) -> Direction | None:
        """The direction, when there are too many such rows for it to be chance."""
        return self.leans if max(self) - min(self) >= 4 else None

    @property
    def agreement(self) -> float:
        return (max(self) - min(self)) / (sum(self) + 1)


def spelled(text: str) -> Direction | None:
    """The direction in `lower`, `higher_is_better`, `maximize` and the like."""
    first = next(iter(words_of(text)), "")
    return next((direction for direction, words in _SPELLINGS.items() if first in words.split()), None)


def named(metric: str) -> Direction | None:
    """The direction that a metric's name suggests."""
    words = words_of(metric)
    if "↓" in metric or "↑" in metric:
        return "lower" if "↓" in metric else "higher"
    if "better" in words and (said := [word for word in words if word in _SPELLINGS]):
        return spelled(said[0])
    if (
        len(words) > 1
        and words[-1] in _SECONDS
        and (words[-2] in ("per", "tok", "tokens", "ops") or "/" in metric)
    ):
        return "higher"
    if {"neg", "negative"} & set(words):
        return None
    found = next((direction for direction, names in _NAMES if set(names.split()) & set(words)), None)
    return found or ("lower" if words[1:] and words[-1] == "s" else None)


def is_resource(metric: str) -> bool:
    """Whether the name is of time or memory, which most logs note beside what they are after."""
    resources = " ".join(names for _, names in _NAMES[-3:]).split()
    return not {"latency", *resources}.isdisjoint(words_of(metric)) or "per" in words_of(metric)


def is_speed(metric: str) -> bool:
    """Whether it is a time or a throughput, of which 0 is no measurement."""
    return not {"latency", *_NAMES[-3][1].split(), *_NAMES[-2][1].split()}.isdisjoint(words_of(metric))


def evidence(rows: Sequence[Row], values: Iterable[float | None]) -> Votes:
    """Compares each row with the last one kept: a keep should be better, and a discard worse."""
    lower = higher = 0
    kept: dict[int, float] = {}
    for row, value in zip(rows, values, strict=True):
        if value is None:
            continue
        before = kept.get(row.segment, value) if row.base is None else row.base
        if row.status in (KEEP, DISCARD) and value != before:
            if (value < before) == (row.status == KEEP):
                lower += 1
            else:
                higher += 1
        if row.status in (KEEP, BASELINE):
            kept[row.segment] = value
        elif row.status == RAN:  # it may have been kept, so what follows is compared with nothing known
            kept.pop(row.segment, None)
    return Votes(lower, higher)


def decide(metric: str, seen: Votes, stated: Direction | None, warnings: Warnings) -> Direction:
    """The direction: as stated, or else as the keeps and discards show, or else as the name suggests."""
    if stated:
        if seen.shows not in (None, stated):
            warnings.add(f"{stated} {metric} is taken as better, but the log keeps {seen.shows} values")
        return stated
    by_name = named(metric)
    direction = seen.shows or by_name or seen.leans
    if direction is None:
        raise Undecided(
            f"direction: cannot tell whether lower or higher {metric} is better: "
            "pass --direction lower or --direction higher"
        )
    if by_name is None and not seen.shows:
        doubt = "from only a few keeps and discards"
    elif by_name not in (None, direction):
        doubt = "from the keeps and discards, against its name"
    elif seen.leans != direction:
        doubt = "from its name alone"
    else:
        return direction
    warnings.add(f"{direction} {metric} is taken as better, {doubt}: pass --direction if that is wrong")
    return direction
