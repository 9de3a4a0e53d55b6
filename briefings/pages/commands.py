from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from briefings.commands import cancel_command, require_command
from briefings.models import Command
from briefings.resending import send_again
from grants.pages.once import once
from kb.pages.access import actor_of
from kb.pages.forms import back, page_of, telling_refusals
from kb.protocol.errors import NotFound


@require_safe
def commands_page(request: HttpRequest) -> HttpResponse:
    commands = Command.objects.without_payloads().with_followed().select_related("rig").order_by("-pk")
    return render(request, "briefings/commands.html", {"page": page_of(request, commands)})


@require_safe
def command_page(request: HttpRequest, uid: str) -> HttpResponse:
    try:
        command = require_command(uid)
    except NotFound:
        raise Http404("No such command.") from None
    return render(request, "briefings/command.html", {"command": command})


@require_POST
@once
def cancel(request: HttpRequest, uid: str) -> HttpResponse:
    with telling_refusals(request):
        cancel_command(uid=uid, actor=actor_of(request))
        messages.success(request, "The command is cancelled.")
    return back(request, "commands")


@require_POST
@once
def resend(request: HttpRequest, uid: str) -> HttpResponse:
    with telling_refusals(request, "Not sent."):
        tell_sent(request, "Sent again. It applies", send_again(uid=uid, actor=actor_of(request)))
    return back(request, "commands")


def tell_sent(request: HttpRequest, what: str, command: Command, *, tags: str = "") -> None:
    messages.success(request, f"{what} when {command.rig} next asks for its commands.", tags)
    if command.rig.is_away:
        messages.warning(request, f"{command.rig} is away. The command waits for it for an hour.")
