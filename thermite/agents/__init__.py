"""The user's own agent programs: starting them, asking them for JSON, and setting them up in a repository."""
