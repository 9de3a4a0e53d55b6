"""The released path of `thermite.mcp.budget`."""

from thermite.mcp.budget import *  # noqa: F403
