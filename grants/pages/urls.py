from django.urls import path

from grants.pages import access, colleagues, granting

urlpatterns = [
    path("campaigns/<campaign>/grant", granting.add_grant, name="grant"),
    path("campaigns/<campaign>/revoke", granting.remove_grant, name="revoke"),
    path("rigs", access.rigs_page, name="rigs"),
    path("rigs/<rig>/token", access.new_rig_token, name="rig-token"),
    path("rigs/<rig>/key", access.accept_rig_key, name="rig-key"),
    path("tokens", access.tokens_page, name="tokens"),
    path("tokens/<int:pk>/revoke", access.revoke_a_token, name="revoke-token"),
    path("colleagues", colleagues.colleagues_page, name="colleagues"),
    path("colleagues/<int:pk>", colleagues.colleague_page, name="colleague"),
    path("colleagues/<int:pk>/password", colleagues.new_password, name="colleague-password"),
    path("colleagues/<int:pk>/remove", colleagues.remove, name="remove-colleague"),
    path("audit", access.audit_page, name="audit"),
]
