"""What an Overview opens on, and the evidence beside a try on every page."""

import re

import pytest

from kb.models import Run
from tests.cast import created, event
from tests.kb.pages.research import id_of, import_night, section
from tests.pages import words

pytestmark = pytest.mark.usefixtures("research")


def test_a_campaign_opens_on_its_best_with_the_recipe_and_how_sure_it_is(ui):
    best = section(ui.get("/ui/overview/lm"), "best")
    assert "val_loss 1.7 (lower is better) in one, 15.00% better than 2, by 3 kept steps" in best
    assert "is larger than the noise. The best was measured once. Noise: about 0.002" in best
    assert "rotary positions +10.00% DECAY 0.1 -> 0.2 within the noise +0.06% DEPTH 4 -> 6 +5.50%" in best
    assert "lm val_loss 1.7 (lower is better) in one" in section(ui.get("/ui/overview"), "bests")


def test_the_best_says_when_another_run_is_as_good_or_began_elsewhere(ui):
    import_night("close", "2.001|keep|baseline|\n1.701|keep|all at once|")
    import_night("slow", "3.0|keep|baseline|\n2.5|keep|less padding|")
    best = section(ui.get("/ui/overview/lm"), "best")
    assert "1 other run came within the noise of it." in best
    assert "Its lead over 1 run may come from having begun at a different baseline" in best


def test_what_to_try_next_is_for_the_chosen_run(ui):
    assert "rotary" not in section(ui.get("/ui/overview/lm"), "next")
    for run in ("two", "", "no such run"):
        suggested = section(ui.get("/ui/overview/lm", {"run": run}), "next")
        assert "rotary positions port Won by 10% in one" in suggested
        assert "no mask" not in suggested


@pytest.mark.parametrize("button", ["Clear it", "Retract it"])
def test_one_click_settles_a_suspect_win(ui, button):
    page = ui.get("/ui/overview/lm")
    assert "too good to be true" in section(page, "needs")
    form = re.search(r'<form[^>]* action="([^"]+/judge)"', page.text)[1]
    pressed = rf'<button class="small"(?: formaction="(\S+)")? name="(\w+)" value="([^"]+)">{button}'
    action, name, value = re.search(pressed, page.text).groups()
    ui.post(action or form, {name: value})
    page = ui.get("/ui/overview/lm?since=all")
    assert "suspect" not in words(page)
    assert ("val_loss 0.0001" in section(page, "best")) == (button == "Clear it")


def test_findings_lead_to_their_ideas_and_say_what_they_leave_out(ui):
    page = ui.get("/ui/overview/lm")
    assert "The idea of 1 try is not known" in section(page, "needs")
    assert "thermite tag --with claude-code --campaign lm" in section(page, "needs")
    for part in ("dead-ends", "conflicts"):
        assert "This leaves out 1 try whose idea is not known." in section(page, part)
    assert 'href="/ui/overview/lm/ideas/tie-weights"' in page.text


def test_a_run_that_measured_anew_shows_each_stretch(ui):
    rows = "2|keep|baseline|\n1.6|keep|halve the batch|\n1|keep|15-min baseline|\n0.98|keep|no cap|"
    import_night("long", rows, campaign="timed")
    for url in ("/ui/overview/timed", "/ui/runs?campaign=timed"):
        said = words(ui.get(url))
        assert "0.98 +2.00% since its last baseline Before it measured anew: 2 → 1.6 (+20.00%)" in said


@pytest.mark.parametrize(
    ("title", "badges"),
    [
        ("rerun of the baseline", ["rerun"]),
        ("DECAY 0.1 -> 0.2", ["won", "within the noise"]),
        ("no mask", ["won", "suspect"]),
        ("rotary positions", ["won"]),
    ],
)
def test_every_page_that_shows_a_try_marks_it_alike(ui, title, badges):
    pk = id_of(title)
    run = Run.objects.get(items=pk).pk
    pages = {
        f"/ui/items/{pk}": r"<h1.*?</header>",
        f"/ui/runs/{run}": r"<tr>.*?</tr>",
        f"/ui/runs/{run}/attempts": r"<tr>.*?</tr>",
        f"/ui/runs/{run}/items?kind=attempt": r"<li .*?</li>",
        f"/ui/knowledge?run={Run.objects.get(pk=run).name}&kind=experiment": r"<summary.*?</summary>",
    }
    for url, row in pages.items():
        rows = re.findall(row, ui.get(url).text, re.DOTALL)
        [shown] = [one for one in rows if f">{title.replace('>', '&gt;')}<" in one]
        assert re.findall(r'class="badge [^>]*>([^<]+)', shown) == badges, url


def test_a_settings_page_and_tried_mark_a_win_within_the_noise(ui):
    for url in ("/ui/tried/setting?name=DECAY", "/ui/tried?q=DECAY+0.1+->+0.2"):
        assert 'title="It may be luck">within the noise' in ui.get(url).text


def test_a_trys_page_gives_its_strength_its_source_and_its_last_output(ui, rig):
    said = words(ui.get(f"/ui/items/{id_of('DECAY 0.1 -> 0.2')}"))
    assert "Role try Base 1.8" in said
    assert "Strength Within the noise, so it may be luck. The noise is about 0.002" in said

    source = id_of("rotary positions")
    rig.report(
        created("r", "lm"),
        event("attempt_recorded", "a-1", run="r", lane="lane-1", hypothesis="RoPE", ported_from=[source]),
        event("verdict", "a-1", run="r", verdict="crash", output="step 7\nKeyError: <cos>"),
    )
    said = words(ui.get(f"/ui/items/{Run.objects.get(name='r').items.get(kind='attempt').pk}"))
    assert "Ported from rotary positions of one" in said
    assert "Its last output step 7 KeyError: <cos>" in said.replace("output", "output ").replace("  ", " ")


def test_a_colleague_sees_the_answers_of_their_folders_and_can_post_nothing(colleague):
    for url in ("", "/lm", "/lm/ideas", "/lm/ideas/drop-the-mask"):
        content = colleague.get(f"/ui/overview{url}").text.partition("<main")[2]
        assert "suspect" in content
        assert not re.search(r'secret|hidden\b(?!=)|method="post"|thermite tag', content), url
    for url in ("", "/ideas", "/ideas/use-rotary"):
        assert colleague.get(f"/ui/overview/secret{url}").status_code == 404


def test_the_best_and_its_baseline_are_written_alike_and_no_noise_is_said_plainly(ui):
    rows = "1137461|keep|baseline|\n1137461|discard|rerun of the baseline|\n824580|keep|pack the tables|"
    import_night("small", rows, campaign="bytes")
    best = section(ui.get("/ui/overview/bytes"), "best")
    assert (
        "val_loss 824,580 (lower is better) in small, 27.51% better than 1,137,461, by 1 kept step." in best
    )
    assert "Noise: none, since the same code measures the same (reruns)." in best


def test_a_finding_counts_the_runs_that_it_does_not_name(ui):
    for n in range(5):
        import_night(f"r{n}", f"2|keep|baseline|\n2.2{n}|discard|tied|tie weights")
    assert "r0 and 2 more" in section(ui.get("/ui/overview/lm"), "dead-ends")


def test_the_command_that_ports_the_whole_best_is_shown_as_code(ui, rig):
    events = [created("r", "diffs")]
    for n in (1, 2):
        diff = f"--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n-DEPTH = {n}\n+DEPTH = {n + 1}\n"
        events += [
            event("attempt_recorded", f"a-{n}", run="r", lane="lane-1", hypothesis="deeper", diff=diff),
            event("verdict", f"a-{n}", run="r", verdict="win", delta=0.1),
        ]
    rig.report(*events)
    page = ui.get("/ui/overview/diffs", {"run": ""})
    assert re.search(r"as one experiment: <code>thermite port \d+ \d+</code>", page.text)


def test_the_baseline_has_the_unit_of_the_best(ui, rig):
    events = [created("r", "timed")]
    for n, value in enumerate((300, 150)):
        metric = {"name": "time", "value": value, "unit": "ms", "direction": "lower"}
        events += [
            event("attempt_recorded", f"a-{n}", run="r", lane="lane-1", hypothesis=f"step {n}"),
            event("verdict", f"a-{n}", run="r", verdict="win", metric=metric),
        ]
    rig.report(*events)
    assert "50.00% better than 300 ms," in section(ui.get("/ui/overview/timed"), "best")
