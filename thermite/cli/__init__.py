"""The `thermite` command. Modules here import Django only inside the commands that need it."""
