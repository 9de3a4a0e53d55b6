"""Pages of campaigns, runs, commands and MCP servers."""
