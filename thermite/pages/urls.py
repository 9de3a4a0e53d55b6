from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from thermite.pages import alerts, views, workspace

home = views.first_page

owner_pages: list[URLPattern | URLResolver] = [
    path("", home),
    path("", include("sync.pages.urls")),
    path("", include("sync.pages.corrections")),
    path("", include("sync.pages.ideas")),
    path("", include("briefings.pages.urls")),
    path("", include("grants.pages.urls")),
    path("", include("kb.pages.urls")),
    path("settings", RedirectView.as_view(pattern_name="tokens"), name="settings"),
    path("settings/alerts", alerts.alerts_page, name="alerts"),
    path("settings/alerts/<name>/test", alerts.send_test, name="test-alert-address"),
    path("settings/alerts/<name>/remove", alerts.remove, name="remove-alert-address"),
    path("connect", views.connect_page, name="connect"),
    path("workspace", workspace.workspace_page, name="workspace"),
    path("workspace/knowledge/files/<path:path>", workspace.file_page, name="workspace-file"),
    path("workspace/<path:path>", workspace.note_page, name="workspace-note"),
]

urlpatterns = [
    path("", home),
    path("login", views.SignInView.as_view(), name="login"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("ui/", include(owner_pages)),
]
