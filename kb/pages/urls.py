from django.urls import path

from kb.pages import views

urlpatterns = [
    path("tried", views.tried_page, name="tried"),
    path("items/<int:pk>", views.item_page, name="item"),
]
