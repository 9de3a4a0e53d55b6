"""Control's MCP server."""
