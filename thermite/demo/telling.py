"""The released path of `thermite.demo.run_events`."""

from thermite.demo.run_events import RunEvents as Telling
from thermite.demo.run_events import Story

__all__ = ["Story", "Telling"]
