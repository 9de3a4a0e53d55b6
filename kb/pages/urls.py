from django.urls import path

from kb.pages import knowledge, runs, views
from kb.pages.overview import ideas, settings, summary

urlpatterns = [
    path("overview", summary.overview_page, name="overview"),
    path("overview/<name>", summary.overview_page, name="campaign-overview"),
    path("overview/<name>/ideas", ideas.map_page, name="ideas"),
    path("overview/<name>/ideas/<key>", ideas.idea_page, name="idea"),
    path("tries.csv", summary.download, name="tries-csv"),
    path("tried/settings", settings.settings_page, name="tried-settings"),
    path("tried/setting", settings.setting_page, name="tried-setting"),
    path("knowledge", knowledge.knowledge_page, name="knowledge"),
    path("tried", views.tried_page, name="tried"),
    path("items/<int:pk>", views.item_page, name="item"),
    path("runs", runs.runs_page, name="runs"),
    path("runs/<int:pk>", runs.overview_page, name="run"),
    path("runs/<int:pk>/attempts", runs.attempts_page, name="run-attempts"),
    path("runs/<int:pk>/items", runs.items_page, name="run-items"),
    path("runs/<int:pk>/journal", runs.journal_page, name="run-journal"),
    path("runs/<int:pk>/live", runs.live_page, name="run-live"),
]
