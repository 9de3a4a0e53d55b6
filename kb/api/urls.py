from django.urls import path

from kb.api import views

urlpatterns = [
    path("kb/search", views.SearchView.as_view(), name="search"),
    path("kb/tried", views.TriedView.as_view(), name="tried"),
    path("kb/items", views.ItemListView.as_view(), name="items"),
    path("kb/items/<int:id>", views.ItemView.as_view(), name="item"),
]
