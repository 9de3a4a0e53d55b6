"""Colleagues: sign-ins that may look at chosen folders and change nothing."""

import secrets
from collections.abc import Sequence

from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction

from grants import audit
from grants.models import Colleague, Role
from kb.access import Access
from kb.models import Campaign
from kb.pages.access import OWNER
from kb.protocol.errors import Conflict, NotFound, Refusal
from kb.protocol.names import require_name


def access_of_user(user: User | AnonymousUser) -> Access | None:
    """What a signed-in user may read on the pages, or None when the pages are not for them."""
    if user.is_superuser:
        return OWNER
    colleague = Colleague.objects.filter(user_id=user.pk).first() if user.pk else None
    return Access(Role.VIEWER, f"colleague:{user.username}", colleague.folders) if colleague else None


@transaction.atomic
def add_colleague(*, name: str, folders: Sequence[str] | None, actor: str) -> str:
    """Returns the password. None for `folders` is every folder, later ones too."""
    user, added = User.objects.get_or_create(username=require_name(name, field="name"))
    if not added:
        raise Conflict(f"name: there is a sign-in named {name} already")
    colleague = Colleague.objects.create(user=user, folders=_checked(folders))
    audit.record(actor=actor, action="colleague_added", name=name, folders=colleague.folders)
    return _give_password(user)


@transaction.atomic
def change_folders(*, pk: int, folders: Sequence[str] | None, actor: str) -> None:
    colleague = require_colleague(pk)
    colleague.folders = _checked(folders)
    colleague.save(update_fields=["folders"])
    audit.record(actor=actor, action="colleague_changed", name=str(colleague), folders=colleague.folders)


@transaction.atomic
def replace_password(*, pk: int, actor: str) -> str:
    """Returns the new password. It signs the colleague out everywhere."""
    colleague = require_colleague(pk)
    audit.record(actor=actor, action="colleague_password_replaced", name=str(colleague))
    return _give_password(colleague.user)


@transaction.atomic
def remove_colleague(*, pk: int, actor: str) -> None:
    colleague = require_colleague(pk)
    audit.record(actor=actor, action="colleague_removed", name=str(colleague))
    # An account that has since been made staff or an owner stays, and only stops being a colleague.
    user = colleague.user
    (colleague if user.is_staff or user.is_superuser else user).delete()


def require_colleague(pk: int) -> Colleague:
    if colleague := Colleague.objects.select_related("user").filter(pk=pk).first():
        return colleague
    raise NotFound("no such colleague")


def _checked(folders: Sequence[str] | None) -> list[str] | None:
    if folders is None:
        return None
    if not folders:
        raise Refusal("folders: choose one or more, or every folder")
    return sorted({Campaign.objects.require(name).name for name in folders})


def _give_password(user: User) -> str:
    password = secrets.token_urlsafe(18)
    user.set_password(password)
    user.save(update_fields=["password"])
    return password
