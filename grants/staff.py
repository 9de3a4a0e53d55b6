"""The ready-made group for staff, who may look at everything in the admin and change nothing."""

from typing import Any

from django.contrib.auth.models import Group, Permission

STAFF_GROUP = "Staff"


def ensure_staff_group(*, using: str, **_signal: Any) -> None:
    """Runs after `migrate` and not in a migration, since Django makes permissions only then."""
    group, _ = Group.objects.using(using).get_or_create(name=STAFF_GROUP)
    viewing = Permission.objects.using(using).filter(
        content_type__app_label__in=["kb", "grants", "briefings"], codename__startswith="view_"
    )
    group.permissions.add(*viewing)
