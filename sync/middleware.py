from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from sync.catchup import catch_up_for_a_reader

# Routes whose views live below this app and read runs or items. This app's own views catch up themselves.
_READERS = ("/ui/", "/admin/kb/", "/v1/kb/", "/v1/campaigns/")


class CatchUpMiddleware(MiddlewareMixin):
    """Catches up before anything reads the knowledge base."""

    def process_request(self, request: HttpRequest) -> None:
        if request.path_info.startswith(_READERS):
            catch_up_for_a_reader()
