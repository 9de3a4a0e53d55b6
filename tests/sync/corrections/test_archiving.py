import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kb.models import Campaign
from sync import corrections
from tests.cast import api_client, assignment, token
from tests.pages import words
from tests.sync.corrections.test_renaming import LOG, LONGER, upload


@pytest.fixture
def is_listed(db):
    upload(LOG)
    corrections.archive(campaign="sum", actor="test")
    return Campaign.objects.listed().filter(name="sum").exists


def test_the_owners_new_log_lists_the_campaign_again_and_a_longer_one_only_says_so(is_listed):
    other = "loss\tstatus\tdescription\n9\tkeep\tanother start\n"
    assert "lists hide this run" in upload(LONGER).warnings[0]
    assert "would list it again" in str(upload(other, run="new", dry_run=True).warnings)
    assert not is_listed()
    assert "is listed again" in str(upload(other, run="new").warnings)
    assert is_listed()


def test_a_loop_is_told_and_leaves_it_archived(is_listed):
    log = SimpleUploadedFile("loop.tsv", b"loss\tstatus\tdescription\n9\tkeep\tanother start\n")
    loop = api_client(token("loop", campaign="sum"))
    answer = loop.post("/v1/imports", {"campaign": "sum", "file": log}, format="multipart").json()
    assert "lists hide this run" in str(answer["warnings"])
    assert not is_listed()


def test_starting_a_run_lists_it_again_and_says_so(ui, rig, is_listed):
    assert "sum was archived, and is listed again." in words(
        ui.post("/ui/campaigns/sum", {"rig": "rig-c"}, follow=True)
    )
    assert is_listed()


def test_so_does_an_assignment_or_a_move(owner, rig, is_listed):
    owner.post("/v1/commands", {"rig": "rig-c", "kind": "assign_campaign", "payload": assignment("r", "sum")})
    assert is_listed()
    corrections.archive(campaign="sum", actor="test")
    upload(LONGER.replace("wider", "other"), campaign="old", run="night")
    owner.post("/v1/campaigns/old/runs/night/move", {"to": "sum"})
    assert is_listed()
