import pytest

from tests.pages import words

HEAD = "---\nsummary: {}\ntags: [{}, two, three]\nsources: [<user>]\nupdated: 2024-01-02\n---\n"


@pytest.fixture
def notes(tmp_path, settings):
    settings.THERMITE_WORKSPACE_DIR = str(tmp_path)
    (tmp_path / "knowledge").mkdir()
    return tmp_path / "knowledge"


def test_there_is_no_workspace_page_until_one_is_set(ui):
    assert ui.get("/ui/workspace").status_code == 404
    assert "/ui/workspace" not in ui.get("/ui/knowledge").text


def test_it_lists_notes_tags_and_problems(ui, notes):
    (notes / "deploys.md").write_text(HEAD.format("How we deploy", "release"))
    (notes / "people.md").write_text(HEAD.format("Who is who", "team"))
    (notes / "broken.md").write_bytes(b"\xff")
    said = words(ui.get("/ui/workspace", {"tag": "release"}))
    assert "How we deploy" in said
    assert "Who is who" not in said
    assert "three 2" in said
    assert "knowledge/broken.md" in said


def test_a_note_is_safe_markdown(ui, notes):
    body = "**bold** <script>x</script> [a](javascript:x) ![b](https://example.org/b.png)\n\n|n|\n|-:|\n|1|\n"
    (notes / "a.md").write_text(HEAD.format("A note", "one") + body)
    rendered = ui.get("/ui/workspace/knowledge/a.md").context["body"]
    assert "<strong>bold</strong> &lt;script&gt;" in rendered
    assert '<td class="align-right">' in rendered
    assert not any(unsafe in rendered for unsafe in ("<script", 'href="javascript', "<img", "style="))


def test_only_notes_can_be_opened(ui, notes):
    (notes.parent / "outside.md").write_text(HEAD.format("Outside", "one"))
    assert ui.get("/ui/workspace/knowledge/../outside.md").status_code == 404


def test_a_missing_directory_is_explained(ui, settings, tmp_path):
    settings.THERMITE_WORKSPACE_DIR = str(tmp_path / "gone")
    assert "there is no instance directory" in words(ui.get("/ui/workspace"))
