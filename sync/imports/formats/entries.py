"""One experiment of a journal, from a heading with what stands under it, a table's row, or a bullet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import zip_longest
from typing import NamedTuple

from kb.text.verdicts import KEEP, PENDING, RAN
from sync.imports.columns import BEFORE
from sync.imports.dates import date_in
from sync.imports.formats.markdown import BULLET, Section, Table, plain
from sync.imports.formats.prose import (
    UNSPACED,
    Measurement,
    Verdict,
    decision_in,
    from_prose,
    is_only_verdict,
    is_sentence,
    measurements_in,
    names_metric,
    sign_of,
    verdict_in,
)
from sync.imports.log import key_of, words_of
from sync.imports.numbers import is_missing, is_number

# What a field's label says that it holds. A verdict is looked for in this order.
_LABELS = {
    "plan": "expected expectation prediction predicted next criteria criterion rule if gate ожидание "
    "预期 預期 下一 计划",
    "verdict": "verdict decision outcome keep kept accepted disposition вердикт решение entscheidung urteil "
    "décision decisión veredicto decisão veredito decisione verdetto decyzja karar beslissing "
    "keputusan 判定 决定 决策 決定 決策 採否 판정 결정",
    "status": "status state статус statut estado stato durum 状态 狀態 状態 상태",
    "result": "result results measured observed результат результаты итог ergebnis ergebnisse "
    "résultat résultats resultaat resultado resultados risultato wynik sonuç hasil "
    "结果 結果 결과 metrics метрики",
    "conclusion": "conclusion conclusions takeaway вывод выводы fazit conclusión conclusão conclusione "
    "结论 結論 결론",
    "finding": "finding findings observation observations interpretation analysis insight lesson lessons "
    "learning learnings takeaways benchmark benchmarks evidence наблюдения анализ 分析 观察 发现 考察 분석",
    "idea": "change changes hypothesis idea description what approach method goal purpose objective "
    "изменение изменения гипотеза идея hypothese änderung hypothèse changement hipótesis cambio hipótese "
    "mudança 假设 假設 改动 修改 目的 方法 変更 仮説 가설 변경 목적",
    "date": "date when timestamp дата datum fecha 日期 日付 날짜",
    "commit": "commit sha коммит",
}
_FIELD = re.compile(r"([^\W\d][^:：=,;|]{0,39}?(?:\([^()]{0,120}\))?)\s*[:：](?!//)\s*(.*)")
_BOLD_LEAD = re.compile(r"\*\*([^*]{1,40}?)\.?\*\*\s*(?:[—–-]\s)?(.*)")
_BOLD_LABEL = re.compile(r"(?<=\S)\s+(?:[|·]\s+)?(?=\*\*[^*]{1,30}(?::\*\*|\*\*:))")
_FULL_LINE = re.compile(r".{55,125}[^\s:.]")
_OPENS = re.compile(r"\W*[A-Z][^:：.,]{0,30}[:：]|\s*\w+[:：]|\*\*")  # a field of its own
_A_START = re.compile(r"^\W*(?:base ?line|before|control|previous|old|基线)\b(?! *\+)|\(baseline\)", re.I)
_A_SIDE_TRY = re.compile(r"\W*(?:also|other|related|earlier|previous)\b", re.I)
_A_DIFFERENCE = re.compile(r"Δ|\b(?:delta|diff|change|vs|over|from)\b", re.I)
_AFTER = {"after", "new", "this", "value", "result", "candidate", "ours", "current", "experiment"}


class _Field(NamedTuple):
    role: str | None
    label: str
    value: str


@dataclass
class Entry:
    line: int
    title: str
    text: str
    label: str = ""  # such as Exp 12, or a table's v3
    verdict: Verdict | None = None
    measurements: list[Measurement] = field(default_factory=list)
    is_measured: bool = False  # a field or a cell gives its measurement, and not just some sentence
    table: int = 0  # the line of the table whose row it is
    columns: list[str] = field(default_factory=list)  # its table's metrics, measured yet or not
    settings: dict[str, str] = field(default_factory=dict)
    date: str = ""
    commit: str = ""
    roles: set[str] = field(default_factory=set)  # of its fields

    @property
    def key(self) -> str:
        """`Exp 007` in a heading and `7` in a table of contents are one experiment."""
        number = re.fullmatch(r"(?:\D{2,}|[e#]|)\W?0*(\d+[a-z]?)", self.label.lower())
        return number[1] if number else key_of(self.label or self.title)

    @property
    def lines(self) -> range:
        return range(self.line, self.line + self.text.count("\n") + 1)


@lru_cache(maxsize=1024)
def role_of(label: str) -> str | None:
    """That of the first part in "Conclusion and next steps". Chinese has 结果 inside 实验结果."""
    name = _without_remark(label)
    first, *others = re.split(r" and | & |[与和及]", name, maxsplit=1)
    words = words_of(first if others and role_of(first) else name)
    if len(words) > 3 or len(re.findall(f"[{UNSPACED}]", name)) > 8:
        return None
    inner = re.findall(f"(?=([{UNSPACED}]{{2}}))", " ".join(words))
    found = {*words, *inner}
    return next((role for role, names in _LABELS.items() if not found.isdisjoint(names.split())), None)


def _without_remark(label: str) -> str:
    return re.sub(r"(?<=\w) ?[(（].*", "", label)


def fill_in(entry: Entry, section: Section) -> Entry:
    """Reads the fields of a section and of those under it."""
    fields = [_Field(role_of(label), label, value) for label, value in _fields(section)]
    values = partial(_values, fields)
    entry.roles = {role for role, _, _ in fields if role}
    # A sub-heading may have only a table under it, or lines with labels of their own.
    filled = (part for part in section.children if part.tables or any(line.strip() for _, line in part.prose))
    entry.roles |= {role for part in filled if (role := role_of(part.heading)) in ("result", "finding")}
    entry.verdict = _verdict(entry, fields)
    is_kept = entry.verdict is not None and entry.verdict.meaning == KEEP
    compared = [m for table in _result_tables(section) for m in _own_row(table, is_kept=is_kept)]
    for role, label, value in fields:
        if names_metric(label) and role != "plan":
            entry.measurements += [m._replace(name=label) for m in measurements_in(value)[:1] if not m.name]
    for value in values("result"):
        results = measurements_in(value)
        entry.measurements += from_prose(results) if _is_passage(value) else results
    entry.measurements += compared
    entry.measurements += only_values([m for _, label, line in fields if not label for m in _stated(line)])
    entry.is_measured = bool(entry.measurements)
    entry.measurements += from_prose(
        m for value in values("verdict", "status", "conclusion") for m in measurements_in(value) if m.name
    )
    if not entry.measurements:
        entry.measurements = only_values(
            from_prose(m for value in values(None, "finding") for m in measurements_in(value) if m.name)
        )
    if entry.verdict is None and values("result") and all(map(is_missing, values("result"))):
        entry.verdict = Verdict("", PENDING)

    said = (value for value in values("idea", None) if not re.fullmatch("[0-9a-f]{7,40}|", value))
    entry.title = entry.title or next(said, entry.label)
    entry.date = next(filter(date_in, values("date")), entry.date)
    entry.commit = next(
        (found[0] for v in values("commit") if (found := re.search(r"\b[0-9a-f]{7,40}\b", v))), ""
    )
    return entry


def _stated(line: str) -> list[Measurement]:
    """A line such as `ACC 0.45` or `loss = 2.5 (best)` is a field in all but its colon."""
    found = measurements_in(line)[:1] if re.fullmatch(r"\S+ (?:= )?[\d.]+ ?%?(?: \(.*\))?", line) else []
    return [measured for measured in found if measured.name]


def _result_tables(section: Section) -> Iterator[Table]:
    for part in section.walk():
        if part is section or role_of(part.heading) != "plan":
            yield from (table for table in part.tables if len(table.rows) > 1)


def _own_row(table: Table, *, is_kept: bool) -> Iterator[Measurement]:
    """From a table of setups: the only one that is not the baseline, or a kept try's only row in bold."""
    starts = [cells for _, cells in table.rows if _A_START.search(cells[0])]
    others = [cells for _, cells in table.rows if not _A_START.search(cells[0])]
    own = others if len(others) == 1 or not is_kept else [cells for cells in table.bold if cells in others]
    if len(own) == 1:
        start = starts[0] if len(starts) == 1 else []
        for name, value, before in list(zip_longest(table.names, own[0], start, fillvalue=""))[1:]:
            if names_metric(name) and is_number(value):
                yield Measurement(name, value, before if is_number(before) else "")


def _values(fields: list[_Field], *roles: str | None) -> list[str]:
    return [value for role in roles for found, _, value in fields if found == role]


def _verdict(entry: Entry, fields: list[_Field]) -> Verdict | None:
    """From the surest place that gives one."""
    values = partial(_values, fields)
    said = [*map(verdict_in, values("verdict", "status")), entry.verdict]
    said += map(_opening_verdict, values("conclusion", "result"))
    said += [decision_in(v, in_passing=not _is_passage(v)) for v in values("conclusion", "result")]
    for value in values("conclusion"):
        # In a sentence, "improved" is often followed by "but". A loss is seldom reported in passing.
        verdict = verdict_in(value)
        is_praise = verdict and verdict.meaning == KEEP and is_sentence(value)
        said.append(None if is_praise else verdict)
    # A label in a language that is not listed, or a verdict on a line of its own.
    alone = list(filter(None, map(_opening_verdict, values(None, "finding"))))
    guesses: list[Verdict | None] = []
    # Beside a verdict or a conclusion, even an empty one, such a line judges only a part of the entry.
    if not entry.roles & {"verdict", "conclusion"}:
        guesses += [verdict for verdict in alone if verdict.word.isalpha()][-1:]
    if not entry.roles & {"verdict", "status", "conclusion"}:
        guesses.append(decision_in("\n".join(values(None, "finding")), in_passing=False))
        # Several signs are a checklist.
        signs = [
            sign for role, label, value in fields if label and role != "plan" and (sign := sign_of(value))
        ]
        guesses += signs if len(signs) == 1 else [] if entry.roles else alone[-1:]
    said += [guess._replace(in_prose=True) for guess in guesses if guess]
    known = list(filter(None, said))
    return next((verdict for verdict in known if verdict.meaning != RAN), known[0] if known else None)


def only_values(measurements: list[Measurement]) -> list[Measurement]:
    """Where a passage gives several values of one name, there is no telling which is its result."""
    values: dict[str, set[str]] = {}
    for measurement in measurements:
        values.setdefault(key_of(measurement.name), set()).add(measurement.value)
    return [measurement for measurement in measurements if len(values[key_of(measurement.name)]) == 1]


def _is_passage(text: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}", text)) > 12


def _opening_verdict(text: str) -> Verdict | None:
    return verdict_in(text) if is_only_verdict(text) else None


def _fields(section: Section) -> Iterator[tuple[str, str]]:
    """Each label with its value. A line without a label comes with an empty one."""
    for part in section.walk():
        under = part.heading if part is not section and role_of(part.heading.partition(":")[0]) else ""
        label, _, rest = under.partition(":")
        lines = [
            rest,
            *(
                piece
                for line in _unwrapped(part)
                for piece in _BOLD_LABEL.split(BULLET.sub("", line, count=1)[:5000])
            ),
        ]
        yield from _labelled([line.strip(" >") for line in lines if line.strip(" >-")], label)
        if role_of(label) != "plan" and (part is section or not _A_SIDE_TRY.match(part.heading)):
            for table in part.tables:
                yield from _tabled(table.names, [cells for _, cells in table.rows])


def _unwrapped(section: Section) -> list[str]:
    """A sentence that was broken at the margin is one line: "is not" may end the line before "kept"."""
    lines: list[list[str]] = []
    for _, line in section.prose:
        above = lines[-1][-1] if lines else ""
        if _FULL_LINE.fullmatch(above) and line.strip() and not (BULLET.match(line) or _OPENS.match(line)):
            lines[-1].append(line)
        else:
            lines.append([line])
    return [" ".join(map(str.strip, parts)) for parts in lines]


def _labelled(lines: list[str], under: str) -> Iterator[tuple[str, str]]:
    """A label with nothing after it, like a heading, names the lines that follow."""
    waiting = False
    for line in lines:
        text = plain(line)
        found = _FIELD.fullmatch(text)
        if not found and (bold := _BOLD_LEAD.fullmatch(line)) and role_of(bold[1]):
            found = bold
        if found and len(_without_remark(found[1]).split()) <= 4:
            label, value = plain(found[1]), plain(found[2])
            if waiting and under and not role_of(label) and value:
                yield under, text
            if not value:
                under, waiting = label, True
                if role_of(label) in ("verdict", "conclusion"):
                    yield label, ""
            elif role_of(under) == "plan" and not role_of(label):
                yield under, text
            else:
                yield label, value
                under, waiting = ("", False) if role_of(label) and waiting else (under, waiting)
        else:
            yield under, text


def _tabled(names: list[str], rows: list[list[str]]) -> Iterator[tuple[str, str]]:
    """A table of fields, one row of results, or metrics before and after. Any other is a side table."""
    after = [n for n, name in enumerate(names) if n and _AFTER & set(words_of(name))]
    before = [n for n, name in enumerate(names) if n and {*BEFORE, "base"} & set(words_of(name))]
    before = [n for n in before if not _A_DIFFERENCE.search(names[n])]
    if len(rows) == 1 and (len(names) > 2 or names_metric(names[0])):
        yield from zip(names, rows[0], strict=False)
    for cells in rows:
        if len(names) == 2 and len(cells) == 2:
            yield cells[0].rstrip(":"), cells[1]
        elif after and len(cells) == len(names):
            start = cells[before[0]] if before and is_number(cells[before[0]]) else ""
            yield cells[0], f"{start} -> {cells[after[0]]}" if start else cells[after[0]]
    if len(names) == 2 and role_of(names[0]) and not role_of(names[1]):
        yield names[0], names[1]  # a table of fields with no header
