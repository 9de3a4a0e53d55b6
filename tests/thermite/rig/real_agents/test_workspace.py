"""What `thermite workspace init` writes, read by Claude Code itself."""

import json

import pytest

from tests.thermite.rig.real_agents.scene import play
from thermite.workspace.claude_code import init_instance

pytestmark = [pytest.mark.e2e, pytest.mark.sqlite]

CLAUDE = ["claude", "--print", "Go on"]


@pytest.fixture
def instance(tmp_path):
    init_instance(instance=tmp_path / "project")
    (tmp_path / "project/knowledge/common.md").write_text("The first wording")
    return tmp_path / "project"


def test_a_changed_common_note_reaches_a_new_conversation_and_not_a_resumed_one(instance):
    change = ["sh", "-c", "echo The second wording > knowledge/common.md"]
    first, _, resumed, new = play(
        instance.parent, "claude-code", [CLAUDE, change, [*CLAUDE, "--continue"], CLAUDE]
    )

    def wordings(outcome):
        return [one for one in ("first", "second") if f"The {one} wording" in json.dumps(outcome.requests)]

    assert [wordings(first), wordings(resumed), wordings(new)] == [["first"], ["first"], ["second"]]


@pytest.mark.parametrize("trusted", [True, False])
def test_the_rules_and_the_server_apply_once_the_folder_is_trusted(instance, trusted):
    (instance.parent / "home").mkdir()
    accepted = {"projects": {str(instance): {"hasTrustDialogAccepted": trusted}}}
    (instance.parent / "home/.claude.json").write_text(json.dumps(accepted))
    common = instance / "knowledge/common.md"
    calls = [
        ("mcp__thermite-workspace__index", {}),
        ("Write", {"file_path": str(instance / "knowledge/new.md"), "content": "A note"}),
        ("Read", {"file_path": str(common)}),
        ("Write", {"file_path": str(common), "content": "Rewritten"}),
    ]
    [outcome] = play(instance.parent, "claude-code", [CLAUDE], calls)

    assert ("unreadable" in outcome.results[0]) is trusted
    assert (instance / "knowledge/new.md").exists() is trusted
    assert common.read_text() == "The first wording"
