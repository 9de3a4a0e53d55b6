"""Holds the whole directory against the rules."""

from thermite.workspace.context import COMMON, overflow_warning
from thermite.workspace.directory import Workspace
from thermite.workspace.rules import Problem, check_head, check_name


def validate(*, workspace: Workspace) -> list[Problem]:
    """Every problem, file by file."""
    problems = [*workspace.unreadable, *workspace.strays]
    for note in workspace.notes:
        messages = [*check_name(note.name), *check_head(note.fields, instance=workspace.instance)]
        problems += (Problem.of(note.name, message) for message in messages)
    if warning := overflow_warning(instance=workspace.instance):
        problems.append(Problem.of(COMMON, warning, warning=True))
    return sorted(problems, key=lambda problem: problem.path)


def is_valid(problems: list[Problem]) -> bool:
    return all(problem.warning for problem in problems)
