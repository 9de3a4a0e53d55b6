"""Signing in, connecting a client and the workspace; and the routes of every page."""
