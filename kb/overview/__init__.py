"""The summary, the settings and the export, as the pages, REST, MCP and the command line give them."""
