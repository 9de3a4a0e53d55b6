"""Names, values, units and verdict words. Free of Django."""
