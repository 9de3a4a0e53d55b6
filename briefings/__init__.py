"""Signed commands, Start a run, briefings and queues."""
