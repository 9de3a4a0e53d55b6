from django.urls import path

from sync.pages import views
from sync.pages.notes import note_page

urlpatterns = [
    path("import", views.import_page, name="import"),
    path("campaigns/<name>/note", note_page, {"kind": "campaign"}, name="note-on-campaign"),
    path("runs/<int:pk>/note", note_page, {"kind": "run"}, name="note-on-run"),
    path("items/<int:pk>/note", note_page, {"kind": "item"}, name="note-on-item"),
]
