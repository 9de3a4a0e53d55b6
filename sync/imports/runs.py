"""What the store holds of a campaign's imported runs."""

from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from grants.models import Token
from kb.models import Event, Item, Run
from kb.models.items import ItemQuerySet
from kb.protocol.names import TRY_KINDS
from kb.standing import names_of
from sync.imports.events import Retained
from sync.imports.history import RECEIPT, History
from sync.imports.pairing import Pairing

_LOOPS_FACTS = ("commit", "ideas", "ported_from", "parents", "same_code")


class ImportedRuns:
    """Those in the campaign's folder, and those that were moved out of it."""

    def __init__(self, campaign: str) -> None:
        self.campaign = campaign
        self._histories: dict[tuple[str, str], History] = {}
        receipts = Event.objects.filter(ledger=OuterRef("ledger"), run=OuterRef("name"), kind=RECEIPT)
        self._runs = list(
            Run.objects.filter(Q(campaign__name=campaign) | Q(ledger__name=campaign), ledger__own=True)
            .annotate(log_origin=Subquery(receipts.order_by("-number").values("data__body__origin")[:1]))
            .annotate(loop=Subquery(receipts.order_by("-number").values("data__body__loop")[:1]))
            .order_by("-pk")
            .values_list("name", "ledger__name", "campaign__name", "log_origin", "loop")
        )

    def named(self, name: str) -> History:
        """The run that has or had that name. Its history is empty if there is none."""
        found = [run for run in self._runs if run[0] == name] or self._renamed_from(name)
        found.sort(key=lambda run: run[2] != self.campaign)
        return (
            self.history_of(*found[0][:3]) if found else self.history_of(name, self.campaign, self.campaign)
        )

    def namesakes(self, name: str) -> list[History]:
        """The runs `name`, `name-2` and so on, up to the first that is unused."""
        found = [self.named(name)]
        while not found[-1].is_empty:
            found.append(self.named(f"{name}-{len(found) + 1}"))
        return found

    def _renamed_from(self, name: str) -> list[Any]:
        corrected = Run.objects.with_origin().filter(ledger__name=self.campaign, corrected=True)
        renamed = {(run.name, self.campaign) for run in corrected if name in names_of(run)}
        return [run for run in self._runs if run[:2] in renamed]

    def of_origin(self, origin: str | None) -> list[History]:
        """The newest first."""
        return [self.history_of(*run[:3]) for run in self._runs if origin and str(run[3]) == origin]

    def of_loop(self, loop: str) -> list[History]:
        """The newest first."""
        return [self.history_of(*run[:3]) for run in self._runs if str(run[4]) == f"loop-{loop}"]

    def in_use(self) -> list[History]:
        """The folder's runs that were not retracted, oldest first."""
        runs = Item.objects.in_use().filter(kind="run", campaign__name=self.campaign, run__ledger__own=True)
        names = runs.order_by("run").values_list("run__name", "run__ledger__name")
        return [self.history_of(name, ledger, self.campaign) for name, ledger in names]

    def history_of(self, name: str, ledger: str, folder: str) -> History:
        if (ledger, name) not in self._histories:
            history = self._histories[ledger, name] = History(name, ledger=ledger, folder=folder)
            for number, data in _events(history, RECEIPT).values_list("number", "data"):
                history.take(data["body"])
                history.through = number
        return self._histories[ledger, name]


def _run(history: History) -> QuerySet[Run]:
    return Run.objects.filter(ledger__own=True, ledger__name=history.ledger, name=history.run)


def _events(history: History, kind: str) -> QuerySet[Event]:
    return Event.objects.in_own_ledger(history.ledger).filter(run=history.run, kind=kind).order_by("number")


def is_current(history: History) -> bool:
    """Whether the run was neither written to nor renamed since its history was read."""
    return (_events(history, RECEIPT).values_list("number", flat=True).last() or 0) == history.through


def is_as_it_was(history: History) -> bool:
    """Whether the run is in the same folder, and the receipt that was its last still is."""
    return is_current(history) and _run(history).filter(campaign__name=history.folder).exists()


def is_retracted(history: History) -> bool:
    return _run(history).filter(retracted__isnull=False).exists()


def running_in(history: History) -> list[dict[str, Any]]:
    last = _events(history, "work_in_progress").last()
    return last.data["body"]["running"] if last else []


def verdicts_in(history: History) -> dict[str, dict[str, Any]]:
    """The last verdict event of each attempt."""
    return {data["subject"]: data for data in _events(history, "verdict").values_list("data", flat=True)}


def items_of(history: History, numbers: list[int] | set[int], *kinds: str) -> ItemQuerySet:
    refs = [f"{letter}-{number}" for number in numbers for letter in "xa"]
    return Item.objects.filter(run__in=_run(history), kind__in=kinds or TRY_KINDS, ref__in=refs)


def retained_in(history: History, numbers: list[int], *, same_try: set[int]) -> dict[int, Retained]:
    """What these experiments keep when they are recorded again. Only those in `same_try` keep their facts."""
    dates = dict(items_of(history, numbers, "experiment").values_list("ref", "at"))
    facts: dict[str, Any] = {f"a-{number}": {} for number in same_try}
    for kind, names in (("attempt_recorded", _LOOPS_FACTS), ("verdict", ["output"])):
        for data in (
            _events(history, kind).filter(data__subject__in=list(facts)).values_list("data", flat=True)
        ):
            facts[data["subject"]] |= {name: data["body"][name] for name in names if name in data["body"]}
    for item in items_of(history, same_try, "attempt"):
        facts[item.ref] |= {"diff": diff} if (diff := item.diff()) else {}
    return {n: Retained(dates[f"x-{n}"], facts.get(f"a-{n}", {})) for n in numbers if f"x-{n}" in dates}


def copy_in(campaign: str, run: Run) -> str | None:
    """The name of a run in that folder that records some of the same rows as this one."""
    own = ImportedRuns(run.ledger.name).history_of(run.name, run.ledger.name, campaign)
    numbers = sorted(own.rows)
    for other in ImportedRuns(campaign).in_use():
        pairing = Pairing([], [own.rows[number] for number in numbers], [], other)
        repeats = pairing.copied() - pairing.starts
        if any(numbers[i] not in own.shared and pairing.numbers[i] not in other.shared for i in repeats):
            return other.run
    return None


def is_live(token: int) -> bool:
    return Token.objects.filter(pk=token, revoked_at=None).exists()


def token_of(run: Run) -> int | None:
    """The loop token that writes the run, if any."""
    receipts = run.ledger.events.filter(run=run.name, kind=RECEIPT, data__body__has_key="token")
    tokens = receipts.order_by("-number").values_list("data__body__token", flat=True)
    return tokens.first() if run.ledger.own else None
