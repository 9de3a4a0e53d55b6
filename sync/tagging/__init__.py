"""Ideas and tags. Each is recorded as a correction with its author, and `kb.tags` adds them up."""
