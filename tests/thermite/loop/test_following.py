import pytest

from kb.protocol.errors import Refusal
from thermite.loop import following

HEADER, FIRST, SECOND = b"id\tloss\tstatus\ttext\n", b"1\t2.0\tkeep\tbase\n", b"2\t1.9\tkeep\twide\n"
CUT, MARK = "3\t2.5\tdiscard\tgrö".encode()[:-1], "3\t2.5\tdiscard\tgr\ufffd\n".encode()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (HEADER + CUT + b"\n" + SECOND, HEADER + MARK + SECOND),
        (HEADER + CUT + SECOND, HEADER + MARK + SECOND),
        (HEADER + b"3\t2.\0\0\0" + SECOND, HEADER + b"3\t2.\n" + SECOND),
        (HEADER + FIRST + b"2\t1.", HEADER + FIRST),
        (FIRST + HEADER + SECOND, HEADER + FIRST + SECOND),
        (FIRST + SECOND, HEADER + FIRST + SECOND),
        (b"new\theader\n" + FIRST, b"new\theader\n" + FIRST),
    ],
)
def test_a_damaged_row_costs_no_other_and_the_header_stays_on_top(tmp_path, written, read):
    (log := tmp_path / "results.tsv").write_bytes(written)
    assert following.whole_rows(log, earlier=HEADER + FIRST) == read
    assert following.whole_rows(log, earlier=read) == read


def test_only_new_lines_are_sent_until_the_log_is_rewritten_or_control_asks_for_all():
    sent = []

    def upload(fields, files):
        sent.append(files["file"][1])
        if fields.get("resume") == "3":
            raise Refusal("send the whole file", status=409, code="stale")
        return {"added": 1, "updated": 0, "diffs": 0, "remaining": 0, "resume": {"token": str(len(sent))}}

    position = None
    for content in (HEADER + FIRST, HEADER + FIRST + SECOND, HEADER + SECOND, HEADER + SECOND + FIRST):
        position = following.send(upload, "results.tsv", content, position=position)[1]

    assert sent == [HEADER + FIRST, SECOND, HEADER + SECOND, FIRST, HEADER + SECOND + FIRST]
