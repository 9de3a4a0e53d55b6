from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class GrantsConfig(AppConfig):
    name = "grants"
    verbose_name = "Access"

    def ready(self) -> None:
        from grants.staff import ensure_staff_group

        # The signal goes to the apps in their order, so by auth's turn ours have their permissions.
        post_migrate.connect(ensure_staff_group, sender=apps.get_app_config("auth"))
