"""Control's MCP server. Its `tool`, `adapter` and `budget` are free of Django, and serve a rig too."""
