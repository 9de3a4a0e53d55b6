"""Campaigns, rigs, runs, items, search and their pages."""
