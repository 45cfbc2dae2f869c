"""The end of an installation: the self-improvement loop, and what to type next."""

import os
import sys
from pathlib import Path

from automaton import __version__, paths
from automaton.errors import AutomatonError
from automaton.install.releases import Installation
from automaton.loops import lifecycle, trust
from automaton.loops.config import save_setting
from automaton.loops.loop_json import load_definition
from automaton.loops.templates import find_template
from automaton.schedulers.schedule import choose_scheduler, install_schedule
from automaton.schedulers.schedule_record import scheduled
from automaton.store.loop import Loop, own_loop
from automaton.store.state import load_state

_EXTEND_PATH = (
    '[Environment]::SetEnvironmentVariable("Path", "$HOME\\.local\\bin;" + '
    '[Environment]::GetEnvironmentVariable("Path", "User"), "User"), then open a new terminal'
    if sys.platform == "win32"
    else 'export PATH="$HOME/.local/bin:$PATH"'
)


def main(wants_loop: bool, agent: str) -> None:
    installation, loop = Installation(paths.installation()), own_loop()
    print(f"Automaton {__version__} is installed as {installation.launcher}.")
    if installation.launcher.parent not in map(Path, os.get_exec_path()):
        print(f"That folder is not on your PATH. Add it: {_EXTEND_PATH}")
    try:
        if agent:
            save_setting("agent", "name", agent)
        if wants_loop:
            _set_up(installation, loop, agent)
    except (AutomatonError, OSError) as error:
        print(f"Warning: the self-improvement loop is not fully set up. {error}")
    if loop.definition_file.exists():
        print(f"{_standing(loop)}\nTo pause it: automaton --pause-loop self-improvement")
    print("In a project of yours, start with: automaton --create-loop tidy --from-template lint")


def _set_up(installation: Installation, loop: Loop, agent: str) -> None:
    """Each step is taken once, so a loop that the user has deleted or unscheduled stays so."""
    created, put_on = (installation.releases / f"loop-{step}" for step in ("created", "scheduled"))
    if not created.exists():
        if not loop.definition_file.exists():
            lifecycle.create_loop(loop.name, loop.project, find_template(loop.name), [])
        if not trust.was_ever_approved(loop):
            trust.approve(loop, load_definition(loop))
        created.touch()
    if not loop.definition_file.exists():
        return
    definition = load_definition(loop)
    if agent and definition.agent.name != agent:
        approved = trust.is_trusted(loop, definition)
        definition = lifecycle.configure_loop(loop, [f"agent.name={agent}"])
        if approved:
            trust.approve(loop, definition)
    if not put_on.exists():
        interval = definition.schedule.interval_seconds
        for warning in install_schedule(loop, choose_scheduler(loop, None), interval):
            print(f"Warning: {warning}")
        put_on.touch()


def _standing(loop: Loop) -> str:
    status, schedule = load_state(loop).status, scheduled(loop)
    if status != "running" or not schedule:
        return f"The self-improvement loop is {status if status != 'running' else 'not scheduled'}."
    return f"The self-improvement loop works on Automaton's own source, by {schedule.scheduler}."


if __name__ == "__main__":
    main(sys.argv[1] == "loop", sys.argv[2])
