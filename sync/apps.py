from django.apps import AppConfig


class SyncConfig(AppConfig):
    name = "sync"
    verbose_name = "Sync"

    def ready(self) -> None:
        from grants.tokens import token_revoked
        from sync.revoked_loops import end_running

        token_revoked.connect(end_running)
