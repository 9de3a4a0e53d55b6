from django.urls import path

from kb.api import tried, views

urlpatterns = [
    path("kb/search", views.SearchView.as_view(), name="search"),
    path("kb/tried", tried.TriedView.as_view(), name="tried"),
    path("kb/items", views.ItemListView.as_view(), name="items"),
    path("kb/items/<int:id>", views.ItemView.as_view(), name="item"),
]
