"""The other loops that work on the same repository."""

from contextlib import suppress

from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.store.loop import Loop, loops_folder
from automaton.store.register import entry_in
from automaton.system.git.project import Project


def neighbours(loop: Loop, base: str | None) -> list[Loop]:
    """Those of the same project that follow the same base branch."""
    found = []
    for file in sorted(loops_folder(loop.project).glob("*/loop.json")):
        with suppress(AutomatonError):
            other = Loop(file.parent.name, loop.project)
            if other.name != loop.name and load_definition(other).base == base:
                other.store.query("SELECT 1")
                found.append(other)
    return found


def require_own_branch(loop: Loop, project: Project) -> None:
    """Worktrees share their branches, so loops of one name would mix their work."""
    for worktree in project.worktrees().keys() - {loop.project}:
        twin = Loop(loop.name, worktree)
        if twin.definition_file.exists() and entry_in(twin.private):
            raise AutomatonError(
                f"The worktree {worktree} has a loop called {loop.name} too, and the two would "
                f"share the branch {loop.branch}.",
                "Choose another name, or delete one of them with "
                f"{loop.command('delete-loop', '--project', worktree)}.",
            )
