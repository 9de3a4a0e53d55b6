from django.urls import path

from briefings.pages import campaigns, commands, servers, steering

urlpatterns = [
    path("campaigns", campaigns.campaigns_page, name="campaigns"),
    # Not under campaigns/, where any word may be a campaign's name.
    path("new-campaign", campaigns.save_page, name="new-campaign"),
    path("campaigns/<name>", campaigns.campaign_page, name="campaign"),
    path("campaigns/<name>/edit", campaigns.save_page, name="edit-campaign"),
    path("campaigns/<name>/versions", campaigns.versions_page, name="campaign-versions"),
    path("runs/<int:pk>/briefing", steering.briefing_page, name="run-briefing"),
    path("runs/<int:pk>/steer", steering.steer, name="steer-run"),
    path("commands", commands.commands_page, name="commands"),
    path("commands/<uid>", commands.command_page, name="command"),
    path("commands/<uid>/cancel", commands.cancel, name="cancel-command"),
    path("commands/<uid>/resend", commands.resend, name="resend-command"),
    path("settings/providers/mcp-servers", servers.servers_page, name="mcp-servers"),
    path("settings/providers/mcp-servers/<name>/remove", servers.remove, name="remove-mcp-server"),
]
