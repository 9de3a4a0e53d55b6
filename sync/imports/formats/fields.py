"""The labelled fields of a journal's section: `**Result:** …`, a sub-heading, or a row of a small table."""

import re
from collections.abc import Iterator
from functools import lru_cache

from kb.text.verdicts import RAN, UNCLEAR
from sync.imports.columns import BEFORE
from sync.imports.dates import date_in
from sync.imports.formats.entries import Entry, VerdictTag, measurements_in, names_metric, tag_in
from sync.imports.formats.markdown import BULLET, Section, Table, plain
from sync.imports.log import key_of, words_of
from sync.imports.numbers import is_number

# What a field's label says that it holds. "Expected result" is no result, so `other` is looked for first.
_LABELS = {
    "other": "expected expectation prediction next criteria criterion rule target baseline previous",
    "verdict": "verdict decision outcome keep kept accepted вердикт решение entscheidung décision decisión "
    "veredicto decisão 判定 决定 决策 판정 결정",
    "status": "status state статус statut estado 状态 状態 상태",
    "result": "result results measured metrics результат результаты ergebnis résultat résultats resultado "
    "resultados 结果 实验结果 結果 결과",
    "conclusion": "conclusion conclusions takeaway вывод fazit conclusión conclusão 结论 結論 결론",
    "idea": "change changes hypothesis idea description what approach "
    "изменение гипотеза 假设 改动 修改内容 変更 가설",
    "date": "date when timestamp дата datum fecha 日期 日付 날짜",
    "commit": "commit sha",
}
_FIELD = re.compile(r"([^\W\d][^:：=,;|]{0,39}?(?:\([^()]{0,120}\))?)\s*[:：=](?!//)\s*(.*)")
_NEXT_FIELD = re.compile(r"(?<=\S)\s+(?:[|·]\s+)?(?=\*\*[^*]{1,30}(?::\*\*|\*\*:))")
_ALONE = re.compile(r"[^\w-]*[A-Z]{4,9}\W*")  # a line such as **REJECTED**
_AFTER = {"after", "new", "this", "value", "result", "candidate", "ours", "current", "experiment"}


@lru_cache(maxsize=1024)
def role_of(label: str) -> str | None:
    """That of the first part in "Conclusion and next steps", and without a remark in brackets."""
    words = words_of(re.split(r" and | & |(?<=\w) ?[(（]", label)[0])
    roles = (role for role, names in _LABELS.items() if not set(words).isdisjoint(names.split()))
    return next(roles, None) if len(words) <= 3 else None


def fill_in(entry: Entry, section: Section) -> set[str | None]:
    """Gives the entry what the fields of a section and of those under it say. Returns their roles."""
    # "Kept: yes" is a verdict, and "Kept: the cache" or "Kept: 12" is not.
    written = (
        field for field in _fields(section) if not tag_in(field[0]) or tag_in(field[1], is_verdict=True)
    )
    fields = [(role_of(label), label, value) for label, value in written]

    def values(*roles: str | None) -> list[str]:
        return [value for role, _, value in fields if role in roles and value]

    tags = [
        [tag_in(value, is_verdict=True) for value in values("verdict")],
        [entry.verdict],
        [tag_in(value, is_verdict=True) for value in values("status", "conclusion")],
        [tag_in(value) for value in values("result")],
        [tag_in(plain(line)) for _, line in section.prose if _ALONE.fullmatch(line)],
    ]
    for found in tags:
        if said := {tag.meaning: tag for tag in found if tag and tag.meaning != RAN}:
            entry.verdict = said.popitem()[1] if len(said) == 1 else VerdictTag("", UNCLEAR)
            break
    measured = []
    for role, label, value in fields:
        if names_metric(label):
            measured += [m._replace(name=label) for m in measurements_in(value)[:1] if not m.name]
        elif role == "result":
            measured += measurements_in(value)
    # Where an entry gives several values of one name, there is no telling which is its result.
    names = [name for name, _ in {(key_of(m.name), m.value) for m in measured[:100]}]
    entry.measurements += [m for m in measured[:100] if names.count(key_of(m.name)) == 1]
    entry.title = entry.title or next(iter(values("idea")), entry.label)
    entry.date = next(filter(date_in, values("date")), entry.date)
    entry.commit = next(iter(re.findall(r"\b[0-9a-f]{7,40}\b", " ".join(values("commit")))), "")
    return {role for role, _, _ in fields}


def _fields(section: Section) -> Iterator[tuple[str, str]]:
    """Each label with its value. A sub-heading, or a label with nothing after it, names the next line."""
    for part in section.walk():
        label, _, value = ("" if part is section else part.heading).partition(":")
        if role_of(label) == "other":
            continue
        lines = [piece for _, line in part.prose for piece in _NEXT_FIELD.split(BULLET.sub("", line)[:5000])]
        waiting, is_other = label, False
        for line in filter(None, [value.strip(), *(plain(line).strip("> ") for line in lines)]):
            found = _FIELD.fullmatch(line)
            if waiting and not (found and role_of(found[1])):
                yield waiting, line
            if found and (role_of(found[1]) or not is_other):  # the numbers under "Baseline:" are not its own
                yield found[1], found[2]
                is_other = role_of(found[1]) == "other" and not found[2]
            waiting = found[1] if found and not found[2] else ""
        for table in part.tables:
            yield from _tabled(table)


def _tabled(table: Table) -> Iterator[tuple[str, str]]:
    """A table of fields, one row of results, or metrics before and after. Any other is a side table."""
    names, rows = table.names, [cells for _, cells in table.rows if len(cells) == len(table.names)]
    words = [set(words_of(name)) for name in names]
    after = next((n for n in range(1, len(names)) if words[n] & _AFTER), 1 if len(names) == 2 else None)
    before = next((n for n in range(1, len(names)) if words[n] and words[n] <= BEFORE), None)
    if len(rows) == 1:
        yield from zip(names, rows[0], strict=True)
    for cells in rows if after else ():
        start = (
            f"{cells[before]} -> " if before not in (None, after) and is_number(cells[before or 0]) else ""
        )
        yield cells[0].rstrip(":"), start + cells[after or 0]
