from pathlib import Path

import click

from automaton.cli.options import json_option, project_option
from automaton.cli.output import report
from automaton.loops.register import find_loop
from automaton.schedulers.schedule import uninstall_schedule


@click.command()
@click.argument("name")
@project_option
@json_option
def command(name: str, project: Path | None, as_json: bool) -> None:
    """Take a loop off the system's scheduler."""
    removed = uninstall_schedule(find_loop(name, project))
    text = f"{name} is no longer scheduled." if removed else f"{name} was not scheduled."
    report(as_json, {"name": name, "removed": removed}, text)
