import csv
import io

import pytest

from kb.protocol.errors import Refusal, TooLarge
from sync.imports.log import MAX_BYTES, MAX_COLUMNS, MAX_LINE_LENGTH, MAX_LINES, MAX_ROWS
from tests.sync.imports.logs import HEADER, ROWS, gist, read, table


def saved(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([HEADER, *rows])
    return out.getvalue()


def with_status(**words):
    return table([(*row[:3], words[row[3]], row[4]) for row in ROWS])


def reordered(*order):
    return table([[row[n] for n in order] for row in ROWS], [HEADER[n] for n in order])


SAME_LOG = {
    "BOM and CRLF": "\ufeff" + table().replace("\n", "\r\n"),
    "CR": table().replace("\n", "\r"),
    "no last line break": table().rstrip(),
    "empty rows": table().replace("\n", "\n\n\t\t\t\t\n"),
    "CSV": saved(),
    "CSV, all quoted": saved(quoting=csv.QUOTE_ALL),
    "TSV, all quoted": saved(quoting=csv.QUOTE_ALL, delimiter="\t"),
    "CSV with bare commas in a description": table(separator=","),
    "semicolons and decimal commas": "sep=;\n" + table(separator=";").replace(".", ","),
    "single spaces": table(separator=" "),
    "every tab spelled out": table(separator="\\t"),
    "a baseline with no status": table().replace("keep\tbaseline", "-\tbaseline"),
    "aligned with spaces": table(separator="   "),
    "Markdown": "# Results\n\n| "
    + table([["---"] * 5, *ROWS], separator=" | ").replace("\n", " |\n| ").replace("1.2000", "**1.2000**"),
    "titles above the header": "Night run, second try\nExported\t2026-01-05\n\n" + table(),
    "comments": "# goal: a smaller loss\n" + table(ROWS[:2]) + "# lunch\n" + table(ROWS[2:], None),
    "commented header": "# " + table(),
    "repeated header": table(ROWS[:3]) + table(ROWS[3:]),
    "a column added midway": table(ROWS[:3]) + table([("7", *row) for row in ROWS[3:]], ("seed", *HEADER)),
    "no header": table(header=None),
    "no header, CSV": saved().partition("\n")[2],
    "other names": table(header=("SHA", "Val Loss", "VRAM (GB)", "Decision", "What changed")),
    "names in another language": table(header=("Stand", "Verlust", "Speicher", "Urteil", "Versuch")),
    "description first": reordered(4, 3, 2, 1, 0),
    "other status words": with_status(keep="KEPT", discard="reverted", crash="OOM"),
    "signs": with_status(keep="✅", discard="❌", crash="💥"),
    "qualified words": with_status(keep="keep (simpler)", discard="not kept", crash="checks_failed"),
    "terminal colours": with_status(keep="\x1b[32mkeep\x1b[0m", discard="discard", crash="crash"),
    "a row typed with spaces": table(ROWS[:2]) + " ".join(ROWS[2]) + "\n" + table(ROWS[3:], None),
    "a row with its tabs spelled out": table(ROWS[:2]) + "\\t".join(ROWS[2]) + "\n" + table(ROWS[3:], None),
    "a crash with its numbers left out": table().replace("0.0000\t0.0\t", ""),
    "a crash with null": table().replace("0.0000\t0.0", "null\t-"),
    "units and totals": table([("", "nats", "GB", "", ""), *ROWS, ("Total", "9.2", "29.8", "", "")]),
}


@pytest.mark.parametrize("text", SAME_LOG.values(), ids=SAME_LOG)
def test_a_log_reads_the_same_however_it_was_saved(text):
    assert gist(read(text)) == gist(read(table()))


def test_a_clean_log_gives_no_warning():
    assert read(table()).warnings == []


def test_a_markdown_file_that_holds_a_table_is_read_as_results():
    assert gist(read(SAME_LOG["Markdown"], name="results.md")) == gist(read(table()))


@pytest.mark.parametrize("damage", [b"x\t1\t1\tcrash\tcaf\xc3\n", b"\0" * 300, b'x\t1\t1\tcrash\t"open\n'])
def test_a_damaged_row_costs_no_other(damage):
    log = read(table(ROWS[:3]).encode() + damage + table(ROWS[3:], None).encode())
    assert [row for row in gist(log) if row[2] != 1] == gist(read(table()))
    assert any(w.startswith("line 5: some characters are lost") for w in log.warnings) == (b"\xc3" in damage)


def test_stray_quotes_do_not_swallow_rows():
    said = ['"baseline', "plain", 'a 5" margin', '"fast" path']
    log = read(table([(*row[:4], text) for row, text in zip(ROWS, said, strict=False)]))
    assert [row.description for row in log.rows] == said


def test_a_quoted_description_may_span_lines():
    text = 'tie the "input"\nand output, both'
    log = read(saved([ROWS[0], (*ROWS[1][:4], text), ROWS[2]]))
    assert [(row.line, row.description) for row in log.rows[1:]] == [(3, text), (5, ROWS[2][4])]


def test_surplus_cells_belong_to_the_description_wherever_it_stands():
    log = read("description,loss,status\nbaseline,2,keep\nwider, deeper,1,keep\n")
    assert gist(log)[1] == ("wider, deeper", "keep", 1, 0.5)


def test_a_cell_that_the_header_lacks_does_not_displace_the_status():
    log = read(table().replace("4.4", "4.4\t77"))
    assert gist(log)[2][:3] == ("wider layers, fewer of them (77)", "discard", 1.8)


def test_a_long_stretch_of_skipped_lines_is_named_as_a_range():
    assert read(table() + "noise\n" * 20).warnings == ["lines 9-28: skipped: not a row of the table"]


def test_each_line_that_is_left_out_is_named():
    log = read(table(ROWS[:2]) + "Traceback\n# " + table(ROWS[2:3], None) + "Killed\n")
    assert len(log.rows) == 2
    assert "lines 4, 6: skipped: not a row of the table" in log.warnings
    assert "line 5: skipped: commented out" in log.warnings


def test_a_short_row_is_kept_and_named():
    log = read(table() + "b8c9d0e\t1.1\n")
    assert gist(log)[-1][:3] == ("Row 8", None, 1.1)
    assert any(warning.startswith("line 9: the row does not have") for warning in log.warnings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (table().encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04\x14\0[Content_Types].xml", "spreadsheet .* export the sheet as CSV"),
        (b" \n", "empty"),
        (table([]).encode(), "no experiments"),
        (b"Dear diary, nothing ran today.\nMaybe tomorrow.\n", "found no experiments"),
        (b"id,notes\nfirst,some words\n", "not an experiment log"),
    ],
)
def test_a_file_that_is_no_log_is_refused_with_the_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "x" * (MAX_BYTES + 1), "16 MiB"),
        (lambda: "\n" * MAX_LINES + "x", "250,000 lines"),
        (lambda: table([ROWS[1]] * (MAX_ROWS + 1)), "50,000 rows"),
        (lambda: table(header=(*HEADER, *["extra"] * MAX_COLUMNS)), "500 columns"),
        (lambda: table() + "x" * (MAX_LINE_LENGTH + 1), "line 9 is longer"),
    ],
)
def test_a_log_past_a_limit_is_refused(make, limit):
    with pytest.raises(TooLarge, match=limit):
        read(make())


def test_a_spreadsheets_error_in_the_first_column_is_no_comment():
    assert gist(read(table([("#REF!", *ROWS[0][1:]), *ROWS[1:]]))) == gist(read(table()))
