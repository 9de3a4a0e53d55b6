from django.urls import path

from sync.pages import views

urlpatterns = [path("import", views.import_page, name="import")]
