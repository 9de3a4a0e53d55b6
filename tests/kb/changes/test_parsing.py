from kb.changes.diffs import files_in

SQL = (
    "diff --git a/q.sql b/q.sql\nindex 1234567..89abcde 100644\n--- a/q.sql\n+++ b/q.sql\n"
    "@@ -4,2 +4,2 @@ select\n--- a comment\n+++ a sum\n from t\n\\ No newline at end of file\n"
)
NO_HUNKS = (
    "diff --git a/a b/c.png b/a b/c.png\nnew file mode 100644\nBinary files differ\n"
    "diff --git a/x.py b/sub/y.py\nsimilarity index 100%\nrename from x.py\nrename to sub/y.py\n"
)


def test_each_file_has_its_paths_and_its_own_part_of_the_text():
    files = files_in(SQL + NO_HUNKS)
    assert [(file.old, file.new) for file in files] == [
        ("q.sql", "q.sql"),
        ("/dev/null", "a b/c.png"),
        ("x.py", "sub/y.py"),
    ]
    assert "".join(file.text for file in files) == SQL + NO_HUNKS


def test_changed_lines_that_look_like_a_header_stay_in_their_hunk():
    [[hunk]] = [file.hunks for file in files_in(SQL)]
    assert (hunk.start, hunk.heading) == (3, "select")
    assert hunk.signed() == [("-", "-- a comment\n"), ("+", "++ a sum\n"), (" ", "from t")]
