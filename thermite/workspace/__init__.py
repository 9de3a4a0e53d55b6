"""A workspace's `knowledge/` directory of notes. Nothing is cached: every answer comes from the files."""

from thermite.workspace.directory import NoteFile, Workspace, read_workspace
from thermite.workspace.rules import Problem
from thermite.workspace.validation import validate

__all__ = ["NoteFile", "Problem", "Workspace", "read_workspace", "validate"]
