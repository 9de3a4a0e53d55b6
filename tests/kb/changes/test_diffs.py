import difflib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.changes.diffs import Sort, changes_in, digest, only_settings, sort_of


def diff_of(path, before, after, context=3):
    sides = [f"{text}\n".splitlines(keepends=True) for text in (before, after)]
    return "".join(difflib.unified_diff(*sides, f"a/{path}", f"b/{path}", n=context))


def read(path, text):
    """`text` marks each change as «before¦after»."""
    sides = ["", ""]
    for part in text.replace("»", "«").split("«"):
        before, bar, after = part.partition("¦")
        sides[0] += before
        sides[1] += after if bar else before
    return diff_of(path, *sides)


def found(diff):
    return [(change["setting"], change["before"], change["after"]) for change in changes_in(diff)]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("train.py", "MATRIX_LR = «0.04  # was 0.03¦0.06»", [("MATRIX_LR", "0.04", "0.06")]),
        ("Book.java", "orders = new Table<>(«64¦128»);", [("orders = new Table<>(…)", "64", "128")]),
        ("train.py", "BATCH = 2 ** «18¦17»", [("BATCH", "2 ** 18", "2 ** 17")]),
        ("train.py", 'PATTERN = "«SSSL¦L»"', [("PATTERN", "SSSL", "L")]),
        ("train.py", "BETAS = (0.8, «0.95¦0.99»)", [("BETAS", "(0.8, 0.95)", "(0.8, 0.99)")]),
        ("train.py", "    depth: int | None = «8¦None»", [("depth", "8", "None")]),
        ("train.py", "        self.decay = «-1e-3¦1e-4»", [("decay", "-1e-3", "1e-4")]),
        ("train.py", "opt = Adam(params, lr=«3e-4¦1e-3», eps=1e-8)", [("lr", "3e-4", "1e-3")]),
        ("train.py", "opt = Adam(\n    lr=0.1, eps=«1e-8¦1e-6»,\n)", [("eps", "1e-8", "1e-6")]),
        ("train.py", "loss = entropy(x, y«¦, smoothing=0.1»)", [("smoothing", None, "0.1")]),
        ("train.py", "def build(width: int = «4¦8», act=None):", [("width", "4", "8")]),
        ("train.py", 'config["warmup"] = «0¦100»', [("warmup", "0", "100")]),
        ("train.py", 'grid = {"depth": «4¦6», "width": 8}', [("depth", "4", "6")]),
        ("train.py", "low, high = «1¦2», 9", [("low", "1", "2")]),
        ("train.py", 'lr = float(os.environ.get("LR", «0.1¦0.2»))', [("lr", "0.1", "0.2")]),
        ("train.py", 'p.add_argument("--top-k", type=int, default=«5¦9»)', [("top-k", "5", "9")]),
        ("train.py", "self.act = nn.«ReLU¦GELU»()", [("act", "nn.ReLU()", "nn.GELU()")]),
        ("train.py", "self.drop = nn.Dropout(«0.1¦0.2»)", [("self.drop = nn.Dropout(…)", "0.1", "0.2")]),
        ("train.py", "y = «30¦15» * tanh(y / «30¦15»)", [("y = … * tanh(y / …)", "30", "15")]),
        ("train.py", "A1 = «1¦2»\nB1 = «2¦1»", [("A1", "1", "2"), ("B1", "2", "1")]),
        ("a b/c.yaml", "actor:\n  lr: 1\ncritic:\n  lr: «1¦2» # fast", [("critic.lr", "1", "2")]),
        ("c.yml", "optimizer: «adam¦sgd»", [("optimizer", "adam", "sgd")]),
        ("c.yml", "seed: 1«¦\nclip: 0.5»", [("clip", None, "0.5")]),
        ("c.yml", "model: {depth: «2¦3», width: 4}", [("depth", "2", "3")]),
        ("c.toml", '[profile.release]\nlto = «false¦"fat"»', [("profile.release.lto", "false", "fat")]),
        ("c.json", '{\n  "a": {\n    "size": «1¦2»,\n    "b": 1\n  }\n}', [("a.size", "1", "2")]),
        ("c.json", '{"lr": «0.1¦0.2», "url": "http://x"}', [("lr", "0.1", "0.2")]),
        ("run.sh", "export THREADS=«4¦8»", [("THREADS", "4", "8")]),
        ("run.sh", 'LR="${LR:-«0.1¦0.2»}"', [("LR", "0.1", "0.2")]),
        ("run.sh", "python train.py --fast --lr «0.1¦0.2» --n=3 > log", [("lr", "0.1", "0.2")]),
        ("run.sh", "python train.py \\\n  model.depth=«4¦6» \\\n  --fast", [("model.depth", "4", "6")]),
        ("Makefile", "CFLAGS := -O«2¦3» -Wall", [("CFLAGS", "-O2 -Wall", "-O3 -Wall")]),
        ("a.c", "#define ITERS «10¦8» /* passes */", [("ITERS", "10", "8")]),
        ("a.cu", "constexpr int tile = «16¦32»; // x = 1", [("tile", "16", "32")]),
        ("a.rs", "pub const CHUNK: usize = «4¦8» * 1024;", [("CHUNK", "4 * 1024", "8 * 1024")]),
        ("a.go", "\tworkers := «4¦8»", [("workers", "4", "8")]),
        ("a.go", "var limit int = «4¦8»", [("limit", "4", "8")]),
        ("a.ts", "const pool = make({ size: «4¦8», lazy: true });", [("size", "4", "8")]),
        ("A.java", "private final Map orders = new Map(«64¦128»);", [("orders = new Map(…)", "64", "128")]),
    ],
)
def test_a_changed_setting_is_read(path, text, expected):
    diff = read(path, text)
    assert found(diff) == expected
    assert only_settings(diff)
    assert found("\ufeff" + diff.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("train.py", "# LR = «0.1¦0.2»"),
        ("train.py", "LR = 0.1«¦  # try 0.2»"),
        ("train.py", "LR«=¦ = »0.1"),
        ("train.py", "x = «relu¦gelu»(x)"),
        ("Book.java", "if (current == «null¦0») {"),
        ("train.py", "«y = first¦y = second»"),
        ("train.py", 'print(f"step={«1¦2»}", width=«3¦4»)'),
        ("train.py", "    The model has «8¦12» layers in all."),
        ("train.py", "def f(x: «int¦float»):"),
        ("train.py", "«LR = 0.1\n¦»DEPTH = 2\nWIDTH = 3«¦\nLR = 0.1»"),
        ("train.py", "sizes = [\n    «1¦2»,\n]"),
        ("train.py", "step()«¦\nEMA = 0.9\naverage(EMA)»"),
        ("a.c", "/* depth = «1¦2» */"),
        ("README.md", "LR = «0.1¦0.2»"),
        ("prompt.txt", "temperature: «0.1¦0.2»"),
        ("metrics.json", '{"loss": «0.1¦0.2»}'),
        ("tests/test_a.py", "EXPECTED = «1¦2»"),
        (".env", "PASSWORD=«a¦b»"),
    ],
)
def test_what_is_no_setting_gives_no_change(path, text):
    assert found(read(path, text)) == []
    assert not only_settings(read(path, text))


def test_a_setting_amid_other_code_is_not_all_that_changed():
    diff = read("train.py", "LR = «0.1¦0.2»\nstep()«¦\nclip(grads)»")
    assert found(diff) == [("LR", "0.1", "0.2")]
    assert not only_settings(diff)
    assert not only_settings("Left out: model.bin (binary, 1234567)\n" + read("train.py", "LR = «1¦2»"))


def test_a_bare_hunk_is_read():
    assert found("-LR = 0.1\n+LR = 0.2") == [("LR", "0.1", "0.2")]


def test_the_same_change_has_one_digest_wherever_it_stands():
    plain = digest(read("train.py", "x = «relu¦gelu»(x)"))
    assert plain == digest(read("train.py", "import a\n\n\n\n\nstart()\nx = «relu(x)¦gelu( x )  # smoother»"))
    assert plain == digest(read("train.py", "x = «relu¦gelu»(x)") + read("notes.md", "«¦tried gelu»"))


def test_other_changes_have_other_digests():
    diffs = [
        read("train.py", "x = «relu¦gelu»(x)"),
        read("train.py", "x = «gelu¦relu»(x)"),
        read("other.py", "x = «relu¦gelu»(x)"),
        read("train.py", "if a:\n    b()\n«¦    »c()"),
        read("train.py", "«norm()\n¦»attend()«¦\nnorm()»"),
        read("c.yaml", "actor:\n  lr: «1¦2»"),
        read("c.yaml", "critic:\n  lr: «1¦2»"),
        read("prompt.md", "Be «brief¦thorough»."),
        "Left out: model.bin (binary, 1234567)\n",
    ]
    assert len({digest(diff) for diff in diffs} - {""}) == len(diffs)


def test_a_digest_is_the_one_that_earlier_releases_stored():
    hunk = "@@ -1,2 +1,2 @@\n-LR = 0.04\n-x = relu(x)\n+LR = 0.06\n+x = gelu(x)\n"
    assert digest(f"--- a/train.py\n+++ b/train.py\n{hunk}") == "55906cb24d8b874bfe1a6f1f"


def test_comments_and_notes_alone_have_no_digest():
    assert digest(read("train.py", "LR = 1«¦  # fine»") + read("README.md", "«a¦b»")) == digest("") == ""


@pytest.mark.parametrize(
    ("sort", "paths"),
    [
        (Sort.WORK, "train.py src/log.rs block.py results.py prompts/system.md config.json clock"),
        (Sort.NOTES, "README.md program.md .auto/ideas.md .gitignore"),
        (Sort.OUTPUT, "results.tsv run.log progress.png .auto/log.jsonl autoresearch.jsonl a/b.pyc"),
        (Sort.LOCK, "uv.lock web/package-lock.json pnpm-lock.yaml go.sum"),
        (Sort.SECRET, ".env .env.local deploy/tls.key secrets.yaml id_ed25519"),
    ],
)
def test_files_are_sorted_by_their_names(sort, paths):
    assert {path: sort_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), sort)


PIECES = [
    "lr",
    "A_B",
    " = ",
    "=",
    ": ",
    ",",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "1",
    "-",
    '"',
    "#",
    " ",
    "--x",
    ";",
]
LINES = st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), max_size=3).map("\n".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["a.py", "a.c", "a.yaml", "a.sh", "a.json", "a.toml"]), LINES, LINES)
def test_any_text_gives_only_values_that_it_holds(path, before, after):
    diff = diff_of(path, before, after)
    digest(diff)
    for _, old, new in found(diff):
        assert (old is None or old in before) and new in after and old != new  # noqa: PT018
