"""Keeps the ledger, the runs and their folders. It never calls control."""
