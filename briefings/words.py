"""The released path of `briefings.entries`."""

from briefings.entries import *  # noqa: F403
