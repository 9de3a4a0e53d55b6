"""The workspace's notes, read only, as the files are at this moment."""

from pathlib import Path

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe
from markdown_it import MarkdownIt

from kb.pages.forms import page_of
from kb.protocol.errors import Refusal
from kb.protocol.text import storable
from thermite.workspace import Workspace, read_workspace, validate

MAX_TAGS = 200
MAX_PROBLEMS = 200

_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")  # not SVG, which can hold a script

# No images: opening a note must not make the browser fetch an address that an agent chose.
_markdown = MarkdownIt("js-default", {"html": False}).disable("image")


@require_safe
def workspace_page(request: HttpRequest) -> HttpResponse:
    try:
        workspace = _workspace()
    except (Refusal, OSError) as error:
        return render(request, "thermite/workspace.html", {"unreadable": storable(str(error))})
    tag, problems = request.GET.get("tag", "").strip(), validate(workspace=workspace)
    context = {
        "workspace": workspace,
        "tag": tag,
        "tags": list(workspace.tag_counts().items())[:MAX_TAGS],
        "page": page_of(request, workspace.tagged([tag]) if tag else workspace.notes),
        "problems": problems[:MAX_PROBLEMS],
        "problem_count": len(problems),
    }
    return render(request, "thermite/workspace.html", context)


@require_safe
def note_page(request: HttpRequest, path: str) -> HttpResponse:
    try:
        workspace = _workspace()
        note = next(note for note in workspace.notes if note.path == path)
    except (Refusal, OSError, StopIteration):
        raise Http404("No such note.") from None
    problems = [problem for problem in validate(workspace=workspace) if problem.path == path]
    return render(
        request, "thermite/note.html", {"note": note, "body": as_html(note.body), "problems": problems}
    )


@require_safe
def file_page(request: HttpRequest, path: str) -> HttpResponseBase:
    """A file under `knowledge/files/`. Agents write these, so all but images are downloads."""
    files = (_instance() / "knowledge").resolve() / "files"
    try:
        file = (files / path).resolve()
        # A link that leads out of the directory is not followed.
        if file.is_relative_to(files) and file.is_file():
            return FileResponse(file.open("rb"), as_attachment=file.suffix.lower() not in _IMAGES)
    except (OSError, RuntimeError, ValueError):
        pass
    raise Http404("No such file in knowledge/files/.")


def as_html(text: str) -> str:
    tokens = _markdown.parse(text)
    for token in tokens:
        for inline in token.children or []:
            # The page is at …/knowledge/<note>, but a note may give a path from the instance directory.
            if str(inline.attrs.get("href")).startswith("knowledge/"):
                inline.attrs["href"] = f"../{inline.attrs['href']}"
        if token.type == "table_open":
            token.attrs["tabindex"] = 0  # a wide table scrolls, by the keyboard too
        # A table's alignment comes as an inline style, which the content security policy forbids.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).replace("text-align:", "align-")
    return mark_safe(_markdown.renderer.render(tokens, _markdown.options, {}))


def _workspace() -> Workspace:
    return read_workspace(instance=_instance())


def _instance() -> Path:
    if not settings.THERMITE_WORKSPACE_DIR:
        raise Http404("No workspace is set: THERMITE_WORKSPACE_DIR names its instance directory.")
    return Path(settings.THERMITE_WORKSPACE_DIR).expanduser()
