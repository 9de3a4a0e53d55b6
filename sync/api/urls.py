from django.urls import path

from sync.api import corrections, ideas, rigs
from sync.api.imports import ImportView
from sync.api.notes import NotesView
from sync.api.waiting import WaitView

urlpatterns = [
    path("rigs/<str:rig>/ingest", rigs.IngestView.as_view(), name="ingest"),
    path("rigs/<str:rig>/kb", rigs.FeedView.as_view(), name="feed"),
    path("rigs/<str:rig>/events", rigs.EventListView.as_view(), name="events"),
    path("rigs/<str:rig>/view", rigs.RigView.as_view(), name="rig-view"),
    path("rigs/<str:rig>/wait", WaitView.as_view(), name="wait"),
    path("imports", ImportView.as_view(), name="imports"),
    path("campaigns/<str:campaign>/notes", NotesView.as_view(), name="notes"),
    *corrections.urlpatterns,
    *ideas.urlpatterns,
]
