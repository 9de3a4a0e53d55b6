"""The Overview, and the pages of the settings that tries changed."""
