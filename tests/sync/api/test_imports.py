import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kb.models import Campaign, Event
from sync.imports.log import MAX_BYTES
from tests import cast
from tests.sync.imports.logs import table

LOG = table().encode()


def upload(client, content=LOG, **fields):
    file = SimpleUploadedFile("My Results.TSV", content)
    return client.post("/v1/imports", {"file": file, "campaign": "tiny-lm", **fields}, format="multipart")


def test_an_uploaded_log_can_be_searched_at_once(owner):
    answer = upload(owner, run="", metric="", direction="").json()
    assert (answer["run"], answer["added"], answer["best"]) == ("my-results.tsv", 7, {"row": 6, "value": 1.2})
    found = owner.get("/v1/kb/search", {"q": "tie embeddings", "kinds": "experiment"}).json()["items"]
    assert [(item["rig"], item["ref"], item["outcome"]) for item in found] == [("imported", "x-2", "won")]


def test_the_fields_choose_the_run_metric_and_direction(owner):
    answer = upload(owner, run="night", metric="memory_gb", direction="higher").json()
    assert (answer["run"], answer["metric"], answer["direction"]) == ("night", "memory_gb", "higher")


@pytest.mark.parametrize("role", [None, "agent", "operator", "reader"])
def test_only_the_owner_imports(db, role):
    assert upload(cast.api_client(role and cast.token(role))).status_code == 401


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"content": b"\x1f\x8b\x08\0"}, 400, "binary"),
        ({"content": b""}, 400, "empty"),
        ({"file": "not a file"}, 400, "file"),
        ({"campaign": "Tiny LM"}, 400, "campaign"),
        ({"direction": "sideways"}, 400, "direction"),
        ({"metric": "a\0b"}, 400, "metric"),
        ({"limit": "0"}, 400, "limit"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_nothing(owner, fields, status, cause):
    response = upload(owner, **fields)
    assert (response.status_code, cause in response.json()["error"]) == (status, True)
    assert (Event.objects.count(), Campaign.objects.count()) == (0, 0)


def test_a_log_past_the_size_limit_is_a_413(owner):
    assert upload(owner, b"x" * (MAX_BYTES + 1)).status_code == 413
