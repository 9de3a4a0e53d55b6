"""The Overview, the map of ideas, and the pages of the settings that tries changed."""
