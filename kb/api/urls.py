from django.urls import path

from kb.api import overview, tried, views

urlpatterns = [
    path("kb/search", views.SearchView.as_view(), name="search"),
    path("kb/tried", tried.TriedView.as_view(), name="tried"),
    path("kb/summary", overview.SummaryView.as_view(), name="summary"),
    path("kb/settings", overview.SettingsView.as_view(), name="settings"),
    path("kb/tries.csv", overview.CsvView.as_view(), name="tries-csv"),
    path("kb/tries.jsonl", overview.JsonLinesView.as_view(), name="tries-jsonl"),
    path("kb/items", views.ItemListView.as_view(), name="items"),
    path("kb/items/<int:id>", views.ItemView.as_view(), name="item"),
]
