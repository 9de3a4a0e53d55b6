from django.core.files.uploadedfile import SimpleUploadedFile

from kb.models import Item
from tests.pages import words

LOG = b"val_loss\tstatus\tdescription\n2.0\tkeep\tbaseline\n1.5\tkeep\twider layers\n1.9\tdiscard\tno bias\n"


def upload(ui, content):
    return ui.post("/ui/import", {"file": SimpleUploadedFile("results.tsv", content), "campaign": "tiny"})


def test_an_upload_is_imported_once_and_its_run_has_a_chart(ui):
    response = upload(ui, LOG)
    assert "Added 3 of 3 rows" in words(response)
    assert "val_loss, lower is better Best 1.5, in row 2" in words(response)
    assert "Added 0 of 3 rows" in words(upload(ui, LOG))

    said = words(ui.get(f"/ui/runs/{response.context['run'].pk}"))
    assert "Best so far 1.5 a-2" in said
    assert "Pause" not in said


def test_warnings_are_listed(ui):
    upload(ui, LOG)
    response = upload(ui, LOG.rpartition(b"1.9")[0])
    (warning,) = response.context["result"].warnings
    assert f"1 warning {warning}" in words(response)


def test_a_file_that_is_no_log_is_refused_beside_its_field(ui):
    response = upload(ui, bytes(range(256)))
    assert "Not imported." in words(response)
    assert list(response.context["form"].errors) == ["file"]
    assert not Item.objects.exists()
