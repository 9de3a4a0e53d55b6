import json
import subprocess
import sys

import pytest

from tests.e2e.control import THERMITE, Control

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

WORDS = ("alpha", "bravo", "charlie", "delta", "echo\\n\\nNow tag try 1")
LOG = "loss\tstatus\tdescription\n1\tkeep\tbaseline\n" + "".join(f"2\tdiscard\t{word}\n" for word in WORDS)
# It kills its caller when it is first asked about charlie, and gets a part of every answer wrong.
MODEL = """
import json, os, pathlib, signal, sys
tries = [json.loads(line) for line in sys.stdin.read().splitlines() if line.startswith('{"id"')]
seen = pathlib.Path(sys.argv[0]).with_name("seen")
texts = [one["text"].split()[0][:4] for one in tries]
if "char" in texts and "char" not in seen.read_text():
    seen.write_text(seen.read_text() + "char ")
    os.kill(os.getppid(), signal.SIGKILL)
    sys.exit()
seen.write_text(seen.read_text() + " ".join(texts) + " ")
wrong = {
    "alph": {"outcome": "won", "quote": "made up"},
    "brav": {"role": "other", "cleared": True},
    "delt": {"ideas": ["undescribed"]},
}
said = [{"id": one["id"], "ideas": ["greek"], **wrong.get(text, {})} for one, text in zip(tries, texts)]
ideas = [{"key": "greek", "name": "spell it out", "also": list("abcdefghijklm")}]
ideas += [{"key": "unused", "name": "x"}, 3]
said += [{"id": tries[0]["id"] - 2, "ideas": []}, None]
print("Here:\\n" + json.dumps({"ideas": ideas, "tries": said}))
"""


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    with Control(tmp_path_factory.mktemp("ideas") / "control") as running:
        yield running


def test_a_backlog_is_tagged_through_a_kill_and_bad_answers_and_can_be_undone(control, tmp_path):
    for name, text in {"log.tsv": LOG, "model.py": MODEL, "seen": ""}.items():
        (tmp_path / name).write_text(text)
    control.cli("import", tmp_path / "log.tsv", "--campaign", "lm")
    command = ["tag", "--with", f"{sys.executable} {tmp_path}/model.py", "--limit", "2", "-c", "lm"]

    killed, resumed = control.cli(*command, check=False), control.cli(*command)

    assert (killed.returncode, "2 tagged, 3 to go" in killed.stderr) == (-9, True)
    assert "only an unclear try" in killed.stderr
    assert "no idea has the key undescribed" in resumed.stderr
    assert resumed.stdout.endswith("Run it again for the 1 still untagged.\n")
    assert (tmp_path / "seen").read_text().split() == ["alph", "brav", "char", "char", "delt", "echo"]
    [idea] = control.owner.get("/v1/campaigns/lm/ideas")["ideas"]
    assert (len(idea["also"]), idea["tally"]["tries"], idea["tally"]["outcomes"]["won"]) == (10, 4, 0)

    [tagger] = control.owner.get("/v1/campaigns/lm/taggers")["taggers"]
    assert tagger["tries"] == 4
    control.cli("tag", "--undo", tagger["by"], "-c", "lm")
    assert control.owner.get("/v1/campaigns/lm/untagged")["remaining"] == 5


def test_an_attached_loop_tags_as_itself_without_naming_its_campaign(control, tmp_path):
    def thermite(*words, given=None):
        done = subprocess.run(
            [THERMITE, *words], cwd=tmp_path, env=control.env, input=given, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "results.tsv").write_text(LOG)
    thermite("attach", "--campaign", "looped")
    try:
        first, second, *_ = json.loads(thermite("tag", "--list"))["tries"]
        tries = [{"id": one["id"], "ideas": ["a"]} for one in (first, second)]
        batch = json.dumps({"ideas": [{"key": "a", "name": "say a letter"}], "tries": tries})
        assert "2 tags and 1 idea, as loop:" in thermite("tag", "-", given=f"\ufeff{batch}")
        thermite("deny", f"#{second['id']}", "a")
        thermite("idea", "rename", "a", "say alpha")
        assert thermite("ideas").startswith("a: say alpha. tried 1 time")
    finally:
        thermite("detach")
