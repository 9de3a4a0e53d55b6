"""Who calls a REST route. A view admits the `roles` that it lists, or else only the owner."""

from rest_framework.request import Request

from kb.access import Access

WRITERS = ("owner", "loop")
READERS = (*WRITERS, "viewer")


def access_of(request: Request) -> Access:
    return request.auth.access("api")  # type: ignore[union-attr]  # a grants.Token, one layer up
