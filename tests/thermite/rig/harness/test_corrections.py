import pytest

from kb.protocol.erasing import ALL_TEXT, fingerprint_of
from tests.thermite.rig.cast import RETRACTION, RUN, briefed, correction, past
from thermite.rig.harness import exports, inputs, searching
from thermite.rig.harness.own_items import own_items
from thermite.rig.harness.tried import tried as tried_on_rig

TEXT = "the vault opens with zanzibarquux"
WORD = "zanzibarquux"
WIN = {"kind": "attempt", "title": "Unroll the loop by 8", "outcome": "won", "link": "1"}


def hits(rig, query, run=RUN):
    return searching.search(rig.harness, run, inputs.Search(query=query))["items"]


def tally(rig, idea):
    return tried_on_rig(rig.harness, RUN, q=idea)["tally"]["tries"]


def redaction(item, *, everything=False, **more):
    return correction(item, erased=[ALL_TEXT] * everything + [fingerprint_of(TEXT)], **more)


def everything_shown(rig):
    return rig.text("worker") + rig.text("planner") + (rig.folder / "INDEX.md").read_text()


@pytest.mark.parametrize("status", ["resume_run", "pause_run"])
def test_a_revoke_reaches_a_run_whatever_its_status_and_leaves_no_byte(rig, status):
    secret = past(1, campaign="other", **WIN | {"title": f"Use {WORD}"})
    rig.receive(secret, past(2), folders=["sum-speed", "other"])
    assert WORD in everything_shown(rig)
    rig.set_status(status)

    rig.correct(folders={RUN: ["sum-speed"]})

    assert rig.files_with(WORD) == []
    assert rig.files() == ["sum-speed/notes/rig-c--sum-1--2.md"]
    assert hits(rig, WORD) == []
    assert WORD not in everything_shown(rig)


@pytest.mark.parametrize("by_the_feed", [True, False])
def test_a_retracted_item_leaves_files_search_tried_and_briefs_until_it_is_reinstated(rig, by_the_feed):
    win = past(1, **WIN)
    rig.receive(win, past(2))
    assert tally(rig, "unroll the loop") == 1
    assert "Unroll" in everything_shown(rig)

    retraction = correction(win, retracted=RETRACTION)
    rig.receive(retraction["item"]) if by_the_feed else rig.correct(retraction)

    assert "Unroll" not in (rig.folder / "INDEX.md").read_text()
    assert rig.files() == ["sum-speed/notes/rig-c--sum-1--2.md"]
    assert (hits(rig, "unroll"), tally(rig, "unroll the loop")) == ([], 0)
    assert "Unroll" not in everything_shown(rig)
    assert "attempt" not in rig.brief("worker")["past_research"]

    rig.receive(win)
    assert tally(rig, "unroll the loop") == 1
    assert len(rig.files()) == 2


def test_a_doubted_item_is_flagged_wherever_a_paused_run_shows_it(rig):
    win = past(1, **WIN)
    rig.receive(win)
    rig.set_status("pause_run")
    rig.correct(correction(win, doubted=[7]))

    assert "doubted: [7]" in (rig.knowledge / rig.files()[0]).read_text()
    assert hits(rig, "unroll")[0]["doubted"] == [7]
    assert tried_on_rig(rig.harness, RUN, q="unroll the loop")["items"][0]["doubted"] == [7]
    assert "unroll the loop" not in rig.brief("worker").get("overview", "").lower()  # it is no win to hand on


def test_an_item_that_was_moved_out_of_reach_is_dropped(rig):
    rig.receive(past(1, body=TEXT))
    rig.correct(correction(past(1), shown=False))
    assert (rig.files(), rig.files_with(WORD)) == ([], [])


def test_a_runs_own_retracted_items_leave_its_tried_briefs_queue_and_files(rig):
    lane = rig.trial()
    rig.call(lane, "submit_attempt", hypothesis="Unroll the loop by 8")
    rig.record("verdict", {"attempt": "a-0001", "verdict": "win", "delta": 0.4})
    rig.call(lane, "note", kind="lesson", text="Unroll everything")
    rig.call(lane, "add_finding", statement="It is memory bound")
    rig.end(lane)
    rig.record("experiment_added", {"title": "Unroll the outer loop"})
    own = [rig.own("attempt", "a-0001"), rig.own("note", 1), rig.own("experiment", "x-0001")]
    assert tally(rig, "unroll the loop by 8") == 1

    rig.correct(*(correction(item, retracted=RETRACTION) for item in own))
    rig.correct(correction(rig.own("finding", "f-1"), doubted=[3]))

    for _ in ("before", "after a restart"):
        assert tally(rig, "unroll the loop by 8") == 0
        assert "Unroll" not in everything_shown(rig)
        assert "notes/" not in everything_shown(rig)
        assert not (rig.folder / "notes/1.md").exists()
        assert "Doubted: " in (rig.folder / "findings/f-1.md").read_text()
        rig.restart()

    rig.correct(*map(correction, own))
    assert tally(rig, "unroll the loop by 8") == 1
    assert (rig.folder / "notes/1.md").exists()
    assert rig.brief("worker")["experiment"]["id"] == "x-0001"


def test_whoever_takes_up_a_copy_of_a_retracted_experiment_is_warned(idle_rig):
    copy = {"title": "Prefetch", "details": "It was keep (+10%).", "from": {"run": "sum-1", "id": "x-9"}}
    rig, source = idle_rig.assign(queue=[copy, {"title": "Unroll"}]), past(9, kind="experiment", ref="x-9")
    warning = "Warning: It is a copy of x-9 of run sum-1, which is now"

    rig.correct(correction(source, doubted=[1], briefed=[RUN]))
    assert f"{warning} doubted." in rig.text("worker")

    rig.correct(correction(source, retracted=RETRACTION, briefed=[RUN]))
    assert f"keep (+10%).\n{warning} retracted." in rig.text("worker")
    assert ["warning" in one for one in rig.brief("planner")["queued"]] == [True, False]

    rig.correct(correction(source, briefed=[RUN]))
    assert "Warning" not in rig.text("worker")


def test_a_run_that_was_handed_a_retracted_item_is_told_in_its_next_briefs(idle_rig):
    queue = [{"title": "Prefetch", "from": {"run": "sum-1", "id": "x-9"}}]
    rig = idle_rig.assign(briefing=[briefed("Unrolling wins 40%")], queue=queue)
    note, idea, other = past(4), past(9, kind="experiment", ref="x-9"), past(5)

    rig.correct(correction(note, doubted=[1], briefed=[RUN]))
    assert "(Doubted: " in rig.text("worker")

    rig.correct(*(correction(item, retracted=RETRACTION, briefed=[RUN]) for item in (note, idea, other)))
    assert [line for line in rig.text("worker").splitlines() if RETRACTION["why"] in line] == [
        "- note 4 of run sum-1 (“Unrolling wins 40%”). The owner’s reason: The benchmark was broken",
        "- experiment x-9 of run sum-1 (“Prefetch”). The owner’s reason: The benchmark was broken",
    ]
    assert "background" not in rig.brief("worker")
    assert len(rig.brief("planner")["retracted"]) == 2

    rig.correct(correction(note, briefed=[RUN]), correction(idea, briefed=[RUN]))
    assert rig.brief("worker")["background"]["items"] == [briefed("Unrolling wins 40%")]
    assert "Retracted" not in rig.text("worker")


@pytest.mark.parametrize("everything", [False, True])
def test_redacted_text_leaves_every_copy_briefing_and_queue(idle_rig, everything):
    queue = [{"title": "Prefetch"}, {"title": TEXT, "from": {"run": "sum-1", "id": "x-9"}}]
    rig = idle_rig.assign(briefing=[briefed(f"Note: {TEXT}.")], queue=queue).assign("sum-3")
    note, idea = past(4, body=TEXT), past(9, kind="experiment", ref="x-9", title=TEXT)
    for run in (RUN, "sum-3"):
        rig.receive(note, idea, past(5), run=run)
        assert len(hits(rig, WORD, run)) == 2
    rig.set_status("pause_run", "sum-3")
    everything_shown(rig)
    exports.make_export(rig.harness.ledger, rig.settings, rig="rig-d")

    after = [note | {"body": "[redacted]"}, idea | {"title": "[redacted]"}]
    rig.correct(*(redaction(item, everything=everything, briefed=[RUN]) for item in after))

    assert rig.files_with(WORD) == []
    assert len(rig.files()) == len(rig.files("sum-3")) == 3
    assert [one["title"] for one in rig.brief("planner")["queued"]] == ["Prefetch", "[redacted]"]
    assert rig.brief("worker")["background"]["items"][0]["text"] == (
        "[redacted]" if everything else "Note: [redacted]."
    )


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("after_a_reset", [False, True])
def test_redacted_text_leaves_the_ledger_and_the_folder_of_the_rig_that_wrote_it(
    rig, everything, after_a_reset
):
    rig.record("experiment_added", {"title": TEXT})
    lane = rig.trial()
    rig.call(lane, "note", kind="lesson", text=TEXT, key="once")
    rig.call(lane, "note", kind="lesson", text="Harmless")
    rig.call(lane, "add_source", url="https://example.org", text="word " * 9000 + TEXT)
    rig.call(lane, "submit_attempt", hypothesis=f"Try it: {TEXT}", diff=f"+key = '{TEXT}'\n")
    (rig.folder / "work/lane-1/plans").mkdir(parents=True)
    (rig.folder / "work/lane-1/plans/next.md").write_text(f"First, {TEXT}")
    rig.end(lane)
    assert WORD in everything_shown(rig)
    names = {
        "experiment": "x-0001",
        "note": 1,
        "source": "s-1",
        "attempt": "a-0001",
        "doc": "lane-1/plans/next.md",
    }
    redactions = [redaction(rig.own(*name), everything=everything) for name in names.items()]
    events = rig.harness.ledger.latest
    if after_a_reset:
        rig.harness.reset()

    rig.correct(*redactions)

    assert rig.files_with(WORD) == []
    assert rig.files_with("Harmless")
    if not after_a_reset:
        assert rig.harness.ledger.latest == events
        assert rig.item("attempt", "a-0001").title == ("[redacted]" if everything else "Try it: [redacted]")
        assert "[redacted]" in (rig.folder / "notes/1.md").read_text()
        # An agent that still remembers the text cannot bring it back.
        rig.call(rig.trial(), "add_source", url="https://example.org", text=f"Again: {TEXT}")
        assert rig.files_with(WORD) == []


@pytest.mark.parametrize("linked", ["plans", "plans/next.md"])
def test_a_redaction_follows_no_link_out_of_a_working_area(rig, tmp_path, linked):
    lane, area, outside = rig.trial(), rig.folder / "work/lane-1", tmp_path / "outside"
    (area / "plans").mkdir(parents=True)
    (area / "plans/next.md").write_text(TEXT)
    rig.end(lane)
    (area / "plans").rename(outside)
    (area / linked).parent.mkdir(exist_ok=True)
    (area / linked).symlink_to(outside if linked == "plans" else outside / "next.md")

    rig.correct(redaction(rig.own("doc", "lane-1/plans/next.md"), everything=True))

    assert (outside / "next.md").read_text() == TEXT
    assert WORD not in rig.item("doc", "lane-1/plans/next.md").body


def guides(rig):
    with rig.harness.reading(RUN) as view:
        return view.guides


def test_a_guide_is_kept_until_it_is_replaced_redacted_or_revoked(rig):
    guide = {"ideas": [{"key": "vault", "name": TEXT, "also": []}]}
    rig.receive(past(1), folders=["sum-speed", "other"], guides={"sum-speed": guide, "other": {"noise": 0.1}})
    rig.receive(past(2), folders=["sum-speed", "other"])
    rig.restart()
    assert guides(rig) == {"sum-speed": guide, "other": {"noise": 0.1}}

    rig.correct(redaction(past(1)), folders={RUN: ["sum-speed"]})

    assert guides(rig) == {"sum-speed": {"ideas": [{"key": "vault", "name": "[redacted]", "also": []}]}}
    assert rig.files_with(WORD) == []


def test_a_runs_own_try_gets_its_tag_and_loses_it(rig):
    ref = rig.record("experiment_added", {"title": "Unroll the loop"})["id"]
    for tag in ({"ideas": ["unroll"], "by": "owner:api"}, None):
        rig.correct(correction(rig.own("experiment", ref) | {"tag": tag}))
        own = own_items(rig.harness.ledger, rig="rig-d", run=RUN, after=0)
        assert [item["tag"] for item in own if item["kind"] == "experiment"] == [tag]


def test_tried_on_a_rig_tallies_past_and_own_tries_by_their_tags(rig):
    guide = {"ideas": [{"key": "simd", "name": "use vector instructions", "also": []}]}
    tagged = {"tag": {"ideas": ["simd"], "by": "owner:api"}}
    rig.record("attempt_recorded", {"hypothesis": "Four at a time"})
    rig.record("verdict", {"attempt": "a-0001", "verdict": "regress"})
    rig.receive(past(1, **WIN))
    assert tally(rig, "use vector instructions") == 0
    rig.receive(past(1, seq=2, **WIN, **tagged), guides={"sum-speed": guide})
    rig.correct(correction(rig.own("attempt", "a-0001") | tagged))
    assert tally(rig, "use vector instructions") == 2
