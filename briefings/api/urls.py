from django.urls import path

from briefings.api import advising, campaigns, commands

urlpatterns = [
    path("commands", commands.CommandListView.as_view(), name="commands"),
    path("commands/<str:id>", commands.CommandView.as_view(), name="command"),
    path("commands/<str:id>/cancel", commands.CancelView.as_view(), name="cancel"),
    path("control/key", commands.ControlKeyView.as_view(), name="control-key"),
    path("rigs/<str:rig>/commands/pending", commands.PendingView.as_view(), name="pending"),
    path("rigs/<str:rig>/commands/<str:id>/ack", commands.AcknowledgeView.as_view(), name="acknowledge"),
    path("rigs/<str:rig>/mcp-servers", campaigns.RigServersView.as_view(), name="rig-servers"),
    path("campaigns", campaigns.CampaignListView.as_view(), name="campaigns"),
    path("campaigns/<str:campaign>", campaigns.CampaignView.as_view(), name="campaign"),
    path("campaigns/<str:campaign>/runs", campaigns.StartRunView.as_view(), name="start-run"),
    path("campaigns/<str:campaign>/brief", advising.BriefView.as_view(), name="brief"),
    path("campaigns/<str:campaign>/next", advising.NextView.as_view(), name="next"),
    path("campaigns/<str:campaign>/best", advising.BestView.as_view(), name="best"),
    path("campaigns/<str:campaign>/suggestions", campaigns.SuggestionsView.as_view(), name="suggestions"),
    path("mcp-servers", campaigns.McpServerListView.as_view(), name="mcp-servers"),
    path("mcp-servers/<str:name>", campaigns.McpServerView.as_view(), name="mcp-server"),
]
