"""The end of an installation: the self-improvement loop, and what to type next."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from automaton import __version__, paths
from automaton.errors import AutomatonError
from automaton.install.doctor.machine import describe_gpu
from automaton.install.own_loop import provide_loop, wish_for_loop
from automaton.install.releases import Installation
from automaton.loops import lifecycle, trust
from automaton.loops.config import save_setting
from automaton.loops.loop_json import load_definition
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
    with suppress(AutomatonError, OSError):
        print(describe_gpu())
    if wants_loop and wish_for_loop(installation) == "declined":
        installation.note_wish("wanted")
        provide_loop(installation)
    try:
        if agent:
            save_setting("agent", "name", agent)
        if agent and wants_loop and loop.definition_file.exists():
            _name_agent(loop, agent)
    except (AutomatonError, OSError) as error:
        print(f"Warning: the agent {agent} is not set. {AutomatonError.of(error)}")
    if loop.definition_file.exists():
        print(f"{_standing(loop)}\nTo pause it: automaton --pause-loop self-improvement")
    print("In a project of yours, start with: automaton --create-loop tidy --from-template lint")


def _name_agent(loop: Loop, agent: str) -> None:
    definition = load_definition(loop)
    if definition.agent.name != agent:
        approved = trust.is_trusted(loop, definition)
        definition = lifecycle.configure_loop(loop, [f"agent.name={agent}"])
        if approved:
            trust.approve(loop, definition)


def _standing(loop: Loop) -> str:
    status, schedule = load_state(loop).status, scheduled(loop)
    if status != "running" or not schedule:
        return f"The self-improvement loop is {status if status != 'running' else 'not scheduled'}."
    return (
        "The self-improvement loop looks after your other loops and Automaton's own source, "
        f"by {schedule.scheduler}."
    )


if __name__ == "__main__":
    main(sys.argv[1] == "loop", sys.argv[2])
