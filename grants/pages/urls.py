from django.urls import path

from grants.pages import access, granting

urlpatterns = [
    path("campaigns/<campaign>/grant", granting.add_grant, name="grant"),
    path("campaigns/<campaign>/revoke", granting.remove_grant, name="revoke"),
    path("rigs", access.rigs_page, name="rigs"),
    path("rigs/<rig>/token", access.new_rig_token, name="rig-token"),
    path("rigs/<rig>/key", access.accept_rig_key, name="rig-key"),
    path("tokens", access.tokens_page, name="tokens"),
    path("tokens/<int:pk>/revoke", access.revoke_a_token, name="revoke-token"),
    path("audit", access.audit_page, name="audit"),
]
