"""What the names of a tracker's columns say: MLflow's, Optuna's, Weights & Biases', or a sweep's own."""

import ast
import re
from contextlib import suppress

from sync.imports import directions
from sync.imports.log import key_of, words_of
from sync.imports.numbers import is_missing

_SETTING_PREFIX = re.compile(
    r"(?:(?:hyper)?param(?:eter)?s?|hparams?|config)(?:[./:]|_(?![mkb]$))(?=.)|params (?=\w\w)", re.I
)
_RESULT_PREFIX = re.compile(r"(?:metrics?|summary)[./](?=.)|values?_(?=.)", re.I)
_SETTING_WORDS = frozenset(
    """
    lr learning rate batch bs depth width layers layer heads hidden dim dims dropout decay wd momentum alpha
    beta beta1 beta2 gamma lambda eps epsilon seed warmup epochs estimators leaves subsample temperature
    threshold patience units channels filters rank workers threads optimizer scheduler weight coef ratio
    split kernel vocab block chunk window image img leaf
    """.split()  # noqa: SIM905
)
_RESULT_WORDS = frozenset(
    ["score", "val", "valid", "validation", "test", "eval", "dev", "cv", "oof", "lb", "result", "objective"]
)
_BOOKKEEPING = re.compile(
    r"_.*|(?:tags?|mlflow|user_attrs|system_attrs|system|source|git)(?:[._ /].*)?"
    r"|(?:run|experiment|job)?[ _]?(?:id|name|type)|artifact_uri"
    r"|(?:end|start|created?|update[d]?)(?:[ _]?time)?"
    r"|datetime_\w+|duration|runtime|user|sweep|group|notes|description|hostname|commit|github|state|status"
    r"|gpu (?:count|type)|(?:trainer/)?(?:global_)?step|epoch|column_\d+|unnamed: \d+|datasets|models",
    re.I,
)
_INVENTED_NAME = re.compile(r"[a-z]+-[a-z]+-\d+|[a-z]{5}-[a-z]{4}")  # such as painted-yak-760


def setting_of(column: str) -> str:
    """The setting's own name: `alpha` for `params.alpha`."""
    return _SETTING_PREFIX.sub("", column, count=1) if marked_setting(column) else column


def settings_in(column: str, cell: str) -> dict[str, str]:
    """A cell's one setting, or all of those in a dictionary, as pandas writes a trial's `params`."""
    if cell.startswith("{") and len(cell) <= 5000:
        with suppress(ValueError, TypeError, SyntaxError, AttributeError, MemoryError, RecursionError):
            return {str(name): str(value) for name, value in ast.literal_eval(cell).items()}
    return {setting_of(column): cell}


def is_from_callback(cells: dict[str, str]) -> bool:
    """Whether `optuna_callback` wrote the row. Its parameters are then exact, and are all that changes."""
    return cells.get("recorded_by") == "optuna_callback"


def settings_among(cells: dict[str, str], columns: list[str]) -> dict[str, str]:
    """A row's settings. `none` is a choice here, though elsewhere it stands for an empty cell."""
    filled = {name: cells[name] for name in columns if cells.get(name)}
    if is_from_callback(cells):
        return {setting_of(name): cell for name, cell in filled.items()}
    settings: dict[str, str] = {}
    for name, cell in filled.items():
        if cell.lower() == "none" or not is_missing(cell):
            settings |= settings_in(name, cell)
    return settings


def marked_setting(column: str) -> bool:
    return _SETTING_PREFIX.match(column) is not None


def marked_result(column: str) -> bool:
    return _RESULT_PREFIX.match(column) is not None


def is_bookkeeping(column: str) -> bool:
    return _BOOKKEEPING.fullmatch(column) is not None


def names_setting(column: str) -> bool:
    """`batch_size` and `loss_weight` are settings. `val_loss`, `error_rate` and `batch_ms` are not."""
    words = words_of(column)
    if marked_result(column) or _SETTING_WORDS.isdisjoint(words):
        return marked_setting(column)
    if words[-1] in ("rate", "ratio"):
        return not (directions.named(column) or "sharpe" in words) and words[0] not in ("hit", "compression")
    return words[-1] in _SETTING_WORDS or words[-1] == "size" or not names_result(column)


def names_result(column: str) -> bool:
    return bool(marked_result(column) or directions.named(column) or _RESULT_WORDS & set(words_of(column)))


def rank(column: str) -> tuple[bool, bool, int, bool]:
    """Among a run's results the likeliest goal sorts first: a quality, on held-out data."""
    words = set(words_of(column))
    splits: tuple[set[str], ...] = (
        {"val", "valid", "validation", "eval", "dev", "cv"},
        {"test"},
        set(),
        {"train", "training"},
    )
    split = next((n for n, names in enumerate(splits) if names & words), 2)
    one_sided = bool(words & {"precision", "recall"})
    return directions.is_resource(column), not directions.named(column), split, one_sided


def is_export(columns: list[str]) -> bool:
    keys = set(map(key_of, columns))
    return bool(
        keys & {"datetime_start", "tags_mlflow_run_name", "mlflow_run_name", "artifact_uri", "wandb", "sweep"}
        or {"run_id", "start_time"} <= keys
        or {"name", "created"} <= keys
        or ("value" in keys and keys & {"number", "trial", "trial_number"})
        or "Name" in columns[:2]
    )


def is_invented(name: str) -> bool:
    return _INVENTED_NAME.fullmatch(name) is not None
