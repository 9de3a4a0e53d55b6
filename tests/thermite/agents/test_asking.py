import json
import shlex
from pathlib import Path

import pytest

from kb.protocol.errors import Refusal
from thermite.agents.asking import ask_for_json
from thermite.agents.restricting import restricted_codex

SCHEMA = {"type": "object", "required": ["tries"]}


def printing(text):
    return shlex.join(["printf", "%s", text])


@pytest.mark.parametrize(
    "text",
    [
        '{"tries": [1]}',
        '\ufeff{"tries": [1]}\r\n',
        'Here it is:\n```json\n{\n  "tries": [1]\n}\n```\nAnything else?',
        '{"tries": [0]}\nSorry, I meant:\n{"tries": [1]}\n{"cost": 3}',
        '{"tries": [1], "inner":\n  {"tries": [2]}\n}',
    ],
)
def test_the_answer_is_found_among_other_text(text):
    assert ask_for_json(printing(text), "Tag", schema=SCHEMA)["tries"] == [1]


def test_a_command_gets_the_prompt_and_schema_in_an_empty_folder_without_our_token(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THERMITE_TOKEN", "secret")
    script = 'cat > "$1"; echo "{\\"tries\\": \\"$(ls -A)$THERMITE_TOKEN\\", \\"folder\\": \\"$(pwd)\\"}"'
    (tmp_path / "my tagger.sh").write_text(script)

    answer = ask_for_json(f"sh 'my tagger.sh' {tmp_path}/prompt", "Tag $(é)", schema=SCHEMA)

    assert answer["tries"] == ""
    assert not Path(answer["folder"]).exists()
    prompt = (tmp_path / "prompt").read_text()
    assert prompt.startswith("Tag $(é)\n")
    assert json.dumps(SCHEMA) in prompt


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("", "give claude-code, codex, opencode or a command"),
        ("sh -c 'open", "quotes closed"),
        ("no-such-agent", "no-such-agent: no such command"),
        ("sh -c 'echo Not logged in >&2; exit 3'", "status 3. It ended with: Not logged in"),
        ("true", "no JSON object with `tries`. It printed nothing"),
        (printing('{"tries": [\n  {"id": 1},\n  {"id'), "no JSON object with `tries`"),
        ("head -c 3000000 /dev/zero", "printed more than"),
    ],
)
def test_a_failure_names_its_cause(agent, cause):
    with pytest.raises(Refusal, match=cause):
        ask_for_json(agent, "Tag" * 100_000, schema=SCHEMA)


def test_the_time_limit_ends_the_command_and_what_it_started(tmp_path, monkeypatch):
    monkeypatch.setattr("thermite.agents.watching.GRACE_SECONDS", 0.2)
    with pytest.raises(Refusal, match=r"within 0\.5 seconds"):
        ask_for_json(f"sh -c 'sleep 60 & echo $! > {tmp_path}/pid; wait'", "Tag", schema=SCHEMA, seconds=0.5)
    status = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline")
    assert not (status.exists() and status.read_bytes())


def test_codex_keeps_the_users_provider_with_its_secrets_off_the_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(
        'notify = ["beep"]\n[model_providers.lab]\nbase_url = "http://lab"\n'
        'experimental_bearer_token = "hush-1"\nhttp_headers = {Key = "hush-2"}'
    )
    launch = restricted_codex(shell=False)
    assert [word for word in ("http://lab", "hush", "beep") if word in str(launch.arguments)] == [
        "http://lab"
    ]
    assert list(launch.variables.values()) == ["hush-1", "hush-2"]
