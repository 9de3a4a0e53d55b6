from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from thermite.admin_health import health_page
from thermite.health import HealthView
from thermite.metrics import MetricsView

api: list[URLPattern | URLResolver] = [
    path("health", HealthView.as_view(), name="health"),
    path("", include("sync.api.urls")),
    path("", include("briefings.api.urls")),
    path("", include("grants.api.urls")),
    path("", include("kb.api.urls")),
]

# Swagger UI styles its elements inline.
api_page = csp_update({"style-src": [SELF, UNSAFE_INLINE]})(
    SpectacularSwaggerSplitView.as_view(url_name="schema")
)

urlpatterns = [
    path("v1/openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("v1/docs", api_page, name="api-docs"),
    path("v1/", include((api, "api"))),
    path("metrics", MetricsView.as_view(), name="metrics"),
    path("admin/health/", admin.site.admin_view(health_page), name="admin-health"),
    path("admin/", admin.site.urls),
    path("", include("thermite.pages.urls")),
]

handler400 = "thermite.errors.bad_request"
handler404 = "thermite.errors.not_found"
handler500 = "thermite.errors.server_error"
