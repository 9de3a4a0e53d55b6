"""Uploading an experiment log."""

import json
from typing import Annotated, Any

from django.core.files.uploadedfile import UploadedFile
from drf_spectacular.utils import extend_schema
from pydantic import Strict
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from kb.api.access import WRITERS, access_of
from kb.api.fields import name_field, validated
from kb.api.schema import described
from kb.protocol.errors import Forbidden, Refusal, TooLarge
from kb.protocol.events import Count, Diff, Label, Machine, WorkInProgress
from kb.protocol.wire import checked
from sync.imports.action import import_log
from sync.imports.log import MAX_BYTES, MAX_ROWS, check_size
from sync.imports.request import ImportRequest, ImportResult, TryFacts


def _optional_text(help_text: str, *, most: int = 200) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=most, help_text=help_text)


def _flag(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(required=False, help_text=help_text)


class ImportSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    campaign = name_field()
    run = name_field(required=False, allow_blank=True, help_text="By default, from the file's name.")
    metric = _optional_text("The column to compare rows by, or `none`.")
    direction = _optional_text("Which is better: `lower` or `higher`.")
    description = _optional_text("The column that says what was tried, or `none`.")
    status = _optional_text("The column that says how it ended, or `none`.")
    time = _optional_text("The column that dates the rows, or `none`.")
    group = _optional_text("The column within whose values rows are compared, or `none`.")
    origin = _optional_text("Where the file lies, to tell apart logs of one name.", most=16_000)
    limit = serializers.IntegerField(
        required=False, min_value=1, max_value=MAX_ROWS, help_text="The most rows to add in this request."
    )
    dry_run = _flag("Store nothing, and answer with a preview.")
    replace = _flag("This reading of the file takes the place of the run's earlier one.")
    follow = _flag("The log is being written: an edited row is updated, and a fresh start is a new run.")
    resume = _optional_text(
        "From the last answer. The file is then what follows its `offset`.", most=1_000_000
    )
    machine = _optional_text("JSON: `{host?, gpu?, branch?}`.", most=10_000)
    running = _optional_text("JSON: what the loop is trying now, as in `work_in_progress`.", most=1_000_000)
    diffs = serializers.FileField(required=False, help_text="JSON: a unified diff for each commit.")
    facts = serializers.FileField(required=False, help_text="JSON: a diff, ideas and more for each commit.")
    turn = _optional_text("JSON: tells an attached loop from its copies.")


class _FromLoop(WorkInProgress):
    """The fields that hold JSON."""

    machine: Machine = Machine()
    diffs: dict[str, Diff] = {}
    facts: dict[str, TryFacts] = {}
    turn: Annotated[tuple[Label, Count, Label, Count, bool], Strict(False)] | None = None


class ImportView(APIView):
    parser_classes = [MultiPartParser]
    roles = WRITERS

    @extend_schema(request=ImportSerializer, responses=described(ImportResult))
    def post(self, request: Request) -> Response:
        """Import an experiment log into a campaign. Importing it again adds only its new rows."""
        access = access_of(request)
        fields = validated(ImportSerializer, request.data)
        if access.campaign not in (None, fields["campaign"]):
            raise Forbidden(f"campaign: this token imports only into {access.campaign}")
        upload = fields.pop("file")
        check_size(upload.size)
        given = {
            name: _json(name, fields.pop(name, ""))
            for name in ("machine", "running", "diffs", "facts", "turn")
        }
        given = {name: value for name, value in given.items() if value is not None}
        loop = checked(_FromLoop, {"running": [], **given}).model_dump(include=set(given), exclude_none=True)
        diffs = {key: {"diff": diff} for key, diff in loop.pop("diffs", {}).items()}
        loop["facts"] = diffs | loop.get("facts", {})
        token = request.auth.pk if access.campaign else None
        result = import_log(
            ImportRequest.from_form(
                name=upload.name, content=upload.read(), actor=access.actor, token=token, **fields, **loop
            )
        )
        return Response(result.as_json())


def _json(field: str, given: str | UploadedFile) -> Any:
    if not isinstance(given, str) and (given.size or 0) > MAX_BYTES:
        raise TooLarge(f"{field}: at most {MAX_BYTES // 2**20} MiB in one request")
    try:
        return json.loads(given if isinstance(given, str) else given.read()) if given else None
    except (ValueError, RecursionError):
        raise Refusal(f"{field}: must be JSON") from None
