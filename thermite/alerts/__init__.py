"""Tells the owner of a new best or of trouble: `finding` stores each alert once, and `sending` sends it."""
