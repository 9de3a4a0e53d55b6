import pytest

from thermite.mcp.budget import MAX_ANSWER_BYTES, size, within_budget


@pytest.mark.parametrize("text", ["word " * 30_000, "字" * 30_000], ids=["english", "chinese"])
def test_an_answer_that_its_tool_did_not_page_is_cut_and_says_so(text):
    answer = within_budget({"note": text, "items": [{"id": number, "body": text} for number in range(100)]})

    assert size(answer) <= MAX_ANSWER_BYTES
    assert answer["items"][0]["id"] == 0
    assert "is cut" in answer["cut"]


def test_an_answer_that_fits_is_left_whole():
    answer = {"items": [{"body": "word " * 1000}]}

    assert within_budget(answer) == answer
