"""Taking Automaton off the machine, without touching anybody's history."""

from msgspec import Struct

from automaton import paths
from automaton.install.releases import Installation, is_ours
from automaton.install.skill import installed_skills
from automaton.loops.lifecycle import end_tick
from automaton.schedulers.schedule import uninstall_schedule
from automaton.store.register import registered
from automaton.system import files


class Uninstalled(Struct):
    removed: list[str]
    left: dict[str, str]
    """Each path that stays, and what it holds."""


def uninstall() -> Uninstalled:
    installation, loops = Installation(paths.installation()), registered()
    removed = [f"the schedule of {loop.name}" for loop in loops if uninstall_schedule(loop)]
    for loop in loops:
        end_tick(loop)
    launcher = [installation.launcher] if is_ours(installation.launcher) else []
    for path in (*launcher, *installed_skills(), paths.cache_dir(), installation.releases):
        if path.exists():
            files.remove(path)
            removed.append(str(path))
    left = {
        **{
            loop.folder: f"the definition of {loop.name}; its work is on {loop.branch}"
            for loop in loops
        },
        installation.clone: "Automaton's source, with its self-made commits",
        paths.config_dir(): "your settings",
        paths.state_dir(): "each loop's record and logs, your approvals and the money spent",
    }
    return Uninstalled(removed, {str(path): what for path, what in left.items() if path.exists()})
