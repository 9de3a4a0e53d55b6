"""Pages of items and tries, and what every page shares."""
