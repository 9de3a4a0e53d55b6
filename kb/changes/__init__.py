"""What a diff or a description changes. Free of Django."""
