"""The search index and Tried. Free of Django, so that control and a rig run the same code."""
