from django.urls import path

from grants.api import aliases, views

urlpatterns = [
    path("tokens", views.TokenListView.as_view(), name="tokens"),
    path("tokens/<int:id>", views.TokenView.as_view(), name="token"),
    path("rigs", views.RigListView.as_view(), name="rigs"),
    path("rigs/<str:rig>/token", views.RigTokenView.as_view(), name="rig-token"),
    path("rigs/<str:rig>/key/accept", views.AcceptKeyView.as_view(), name="accept-key"),
    path("kb/folders", views.FolderListView.as_view(), name="folders"),
    path("campaigns/<str:campaign>/reads/<str:other>", views.GrantView.as_view(), name="grant"),
    path("campaigns/<str:campaign>/aliases", aliases.AliasesView.as_view(), name="aliases"),
    path("audit", views.AuditView.as_view(), name="audit"),
]
