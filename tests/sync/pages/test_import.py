from django.core.files.uploadedfile import SimpleUploadedFile

from kb.models import Item, Run
from sync import corrections
from tests.pages import words

LOG = b"val_loss\tstatus\tdescription\n2.0\tkeep\tbaseline\n1.5\tkeep\twider layers\n1.9\tdiscard\tno bias\n"


def upload(ui, content=LOG):
    return ui.post("/ui/import", {"file": SimpleUploadedFile("results.tsv", content), "campaign": "tiny"})


def choose(ui, preview, **choices):
    """Sends the preview's form, which has no file."""
    carried = {field: preview.context[field] for field in ("name", "carried", "previewed")}
    return ui.post("/ui/import", {**carried, "campaign": "tiny", **choices})


def test_an_upload_is_previewed_and_counts_once_it_is_confirmed(ui):
    preview = upload(ui)
    assert "3 of 3 rows would go into run results.tsv of tiny" in words(preview)
    assert "1.5 +25.00%" in words(preview)
    assert not Item.objects.exists()

    response = choose(ui, preview, confirm=1)
    assert "Added 3 of 3 rows" in words(response)
    assert "val_loss, lower is better Best kept 1.5, in row 2" in words(response)
    assert "Added 0 of 3 rows" in words(choose(ui, preview, confirm=1))

    said = words(ui.get(f"/ui/runs/{response.context['run'].pk}"))
    assert "Best so far 1.5 a-2" in said
    assert "Pause" not in said


def test_a_choice_changes_the_reading_and_not_the_next_files(ui):
    preview = choose(ui, upload(ui), direction="higher", run="night")
    assert "1.5 -25.00%" in words(preview)
    done = choose(ui, preview, direction="higher", run="night", confirm=1).content.decode()
    assert ('value="night"' in done, 'name="direction"' in done) == (False, False)


def test_a_refusal_names_the_field_that_lifts_it(ui):
    preview = upload(ui, b"number,value,params_depth,state\n0,0.7,2,COMPLETE\n1,0.8,4,COMPLETE\n")
    assert "is better: choose a Direction." in words(preview)
    assert '<option value="params_depth">' in preview.content.decode()
    preview = choose(ui, preview, direction="higher")
    assert "Added 2 of 2" in words(choose(ui, preview, direction="higher", confirm=1))

    again = choose(ui, preview, direction="lower")
    assert "tick Replace to take this reading instead, or set Run to import it" in words(again)
    again = choose(ui, again, direction="lower", replace=1)
    assert "Read again 2 rows" in words(choose(ui, again, direction="lower", replace=1, confirm=1))


def test_a_name_typed_after_the_preview_replaces_nothing_until_it_is_previewed(ui):
    choose(ui, choose(ui, upload(ui), run="monday"), run="monday", confirm=1)
    preview = choose(
        ui, upload(ui, LOG.replace(b"wider", b"fewer").replace(b"no", b"more")), run="new", replace=1
    )

    again = choose(ui, preview, run="monday", replace=1, confirm=1)

    assert "Not imported yet" in words(again)
    assert "into run monday of tiny, in place of what that run holds now" in words(again)
    assert not Item.objects.filter(title="fewer layers")
    choose(ui, again, run="monday", replace=1, confirm=1)
    assert Item.objects.filter(title="fewer layers", run__name="monday")


def test_replace_keeps_the_metric_that_the_run_was_imported_with(ui):
    log = b"val_loss\tdepth\tstatus\tdescription\n2.0\t4\tkeep\tbaseline\n1.5\t8\tkeep\tdeeper\n"
    chosen = {"metric": "depth", "direction": "higher"}
    choose(ui, choose(ui, upload(ui, log), **chosen), **chosen, confirm=1)
    preview = upload(ui, log)
    assert "depth, higher is better" in words(choose(ui, preview, replace=1))
    assert "val_loss, lower is better" in words(choose(ui, preview, replace=1, metric="val_loss"))
    assert "val_loss, lower is better" in words(choose(ui, upload(ui), run="results.tsv", replace=1))


def test_warnings_name_fields_too(ui):
    said = words(upload(ui, b"Name,val_loss,val_acc\na,2,0.5\nb,1,0.6\n"))
    assert "if that is wrong, set Metric to val_acc" in said
    assert "--" not in said


def test_a_file_that_is_no_log_is_refused_beside_its_field(ui):
    damaged = {"campaign": "tiny", "name": "a.tsv", "carried": "AAAA"}
    for response in (upload(ui, bytes(range(256))), ui.post("/ui/import", damaged)):
        assert "Not imported." in words(response)
        assert list(response.context["form"].errors) == ["file"]
    assert not Item.objects.exists()


def test_warnings_that_name_flags_read_well_on_the_page(ui):
    choose(ui, upload(ui), confirm=1)
    copy = choose(ui, upload(ui), run="copy")
    assert "import it into that run with Replace ticked" in words(copy)
    corrections.retract_run(run=Run.objects.get(), why="a broken benchmark", actor="owner:api")
    assert "reinstate it, or set Run for a new run" in words(upload(ui))
