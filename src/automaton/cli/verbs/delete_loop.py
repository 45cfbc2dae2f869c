from pathlib import Path

import click

from automaton.cli.options import json_option, project_option
from automaton.cli.output import report
from automaton.loops.lifecycle import delete_loop
from automaton.loops.register import find_loop
from automaton.schedulers.schedule import uninstall_schedule


@click.command()
@click.argument("name")
@project_option
@json_option
def command(name: str, project: Path | None, as_json: bool) -> None:
    """Delete a loop with its schedule, logs and workspaces. Its git history stays."""
    loop = find_loop(name, project)
    uninstall_schedule(loop)
    delete_loop(loop)
    report(
        as_json,
        {"name": name, "project": str(loop.project), "kept": [loop.branch, loop.audit_refs]},
        f"Deleted {name}. Whatever it made stays in git, on {loop.branch} and {loop.audit_refs}.",
    )
