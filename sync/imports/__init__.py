"""Imports the logs of research loops that run without a rig."""
