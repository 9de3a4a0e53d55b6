import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.protocol.errors import Conflict, Refusal
from tests.disk import contents
from tests.thermite.rig.cast import RUN, command, past
from thermite.rig.harness.item_files import file_of
from thermite.rig.harness.read_only import ReadOnlyTree, remove

BOTH = ("sum-speed", "other")


def test_the_readme_and_the_index_count_what_is_there(rig):
    rig.receive(past(1), past(2), past(3, kind="hypothesis"), past(4, campaign="other"), folders=BOTH)
    rig.receive(past(1, body="Changed"), folders=BOTH)

    readme = (rig.knowledge / "README.md").read_text()
    assert readme.startswith("# Past research\n\nThe campaign folders this run’s campaign may read, from")
    assert readme.endswith("\n\n## other/\n\n- notes/: 1\n\n## sum-speed/\n\n- notes/: 2\n- hypotheses/: 1\n")
    assert (
        "knowledge/: past research (3 notes, 1 hypothesis, from other, sum-speed)"
        in (rig.folder / "INDEX.md").read_text()
    )
    assert (rig.knowledge / "sum-speed/notes/rig-c--sum-1--1.md").read_text().endswith("\n\nChanged\n")


def test_a_file_has_no_sub_line_without_a_sub_and_json_values_in_its_front(rig):
    rig.receive(past(1, kind="source", sub=None, by='a "b"\n---', url="https://example.org/é"))

    front = (rig.knowledge / "sum-speed/sources/rig-c--sum-1--1.md").read_text().splitlines()
    assert front[5:7] == ['ref: "1"', r'by: "a \"b\"\n---"']
    assert front[9:11] == ['url: "https://example.org/é"', "---"]


def test_nothing_in_the_folder_is_writable(rig):
    rig.receive(past(1))
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [rig.knowledge, *rig.knowledge.rglob("*")]}
    assert modes == {0o444, 0o555}


def test_a_folder_that_may_no_longer_be_read_goes_whole(rig):
    rig.receive(
        past(1), past(2, campaign="sum"), past(3, campaign="sum.2"), folders=["sum-speed", "sum", "sum.2"]
    )
    rig.receive(folders=["sum-speed", "sum.2"])
    rig.restart()
    rig.harness.folder(RUN).repair()

    assert sorted(path.name for path in rig.knowledge.iterdir()) == ["README.md", "sum-speed", "sum.2"]
    assert len(rig.files()) == 2


def test_awkward_refs_and_namesakes_each_keep_a_file_of_their_own(rig):
    refs = [
        "lane-1/a.md",
        "lane-1_a.md",
        "../../../up",
        "..",
        "研" * 200,
        "研" * 199,
        "Readme",
        "readme",
        "\0",
    ]
    items = [past(number, ref=ref) for number, ref in enumerate(refs)]
    items += [past(20, ref="1"), past(21, ref="1", ledger="second")]
    items += [past(22, rig="a--b", run="c", ref="1"), past(23, rig="a", run="b--c", ref="1")]
    rig.receive(*items)
    first = contents(rig.folder)

    assert len({name.lower() for name in rig.files()}) == len(items)
    assert b"Text 20" in first[rig.knowledge / "sum-speed/notes/rig-c--sum-1--1.md"]
    rig.receive(folders=[])
    rig.receive(*[{**item, "id": item["id"] + 100} for item in reversed(items)])
    assert contents(rig.folder) == first


def test_without_ledgers_in_the_feed_ids_tell_namesakes_apart(rig):
    one, other = ({k: v for k, v in past(n, ref="1").items() if k != "ledger"} for n in (1, 2))
    rig.receive(one, other)
    rig.receive(other, one)
    assert len(rig.files()) == 2


@settings(max_examples=200)
@given(st.text(min_size=1, max_size=300), st.text(min_size=1, max_size=70), st.text(min_size=1, max_size=50))
def test_any_name_is_one_short_plain_part_of_a_path(ref, run, rig_name):
    campaign, folder, name = file_of(past(1, ref=ref, run=run, rig=rig_name)).split("/")
    assert (campaign, folder) == ("sum-speed", "notes")
    assert len(name.encode()) < 255
    assert name.isprintable()
    assert name[0] not in ".-"


@pytest.mark.parametrize("change", [{"title": None}, {"campaign": "../up"}, {"at": "today"}, {"kind": None}])
def test_a_malformed_item_fails_its_whole_part(rig, change):
    with pytest.raises(Refusal, match=rf"^items\.1\.{next(iter(change))}: "):
        rig.receive(past(1), past(2, **change))
    assert rig.files() == []


def test_an_unknown_kind_is_left_out_and_logged_once(rig, caplog):
    for _ in range(2):
        assert rig.receive(past(1, kind="poem"), past(2)) == {"items": 1, "left_out": 1}
    assert caplog.messages == ['past research of an unknown kind left out {"kind": "poem", "items": 1}']


def test_a_paused_run_receives_nothing(rig):
    rig.harness.apply(command("pause_run", {"run": RUN, "reason": "lunch"}))
    with pytest.raises(Conflict):
        rig.receive(past(1))


@pytest.mark.parametrize("restart", [False, True])
def test_the_folder_comes_back_after_the_scratch_folder_is_emptied(rig, restart):
    rig.receive(past(1), past(2, kind="doc"))
    rig.record("journal_note", {"kind": "note", "text": "Mine"})
    before = contents(rig.folder)
    remove(rig.settings.scratch)
    if restart:
        rig.restart()
    rig.harness.tidy()
    assert contents(rig.folder) == before


def test_a_link_put_in_place_of_a_folder_is_never_written_through(rig, tmp_path):
    rig.receive(past(1))
    outside = tmp_path / "outside"
    outside.mkdir()
    (rig.knowledge / "sum-speed").chmod(0o755)
    remove(rig.knowledge / "sum-speed/notes")
    (rig.knowledge / "sum-speed/notes").symlink_to(outside)
    (rig.knowledge / "sum-speed/stray.md").write_text("Not from control")
    rig.receive(past(2))

    assert list(outside.iterdir()) == []
    assert [path.name for path in (rig.knowledge / "sum-speed").iterdir()] == ["notes"]
    assert len(rig.files()) == 2


def test_an_idle_sync_and_a_one_item_change_touch_no_other_file(rig, monkeypatch):
    rig.receive(*map(past, range(50)))
    looked_at, holds = [], ReadOnlyTree.holds
    monkeypatch.setattr(ReadOnlyTree, "holds", lambda *call: looked_at.append(call[1]) or holds(*call))
    before = {path: path.stat().st_ino for path in rig.knowledge.rglob("*.md")}
    rig.receive()
    rig.receive(past(7, body="Changed"))

    assert set(looked_at) == {"INDEX.md"}
    assert [path.name for path in before if path.stat().st_ino != before[path]] == ["rig-c--sum-1--7.md"]
