"""Where the loops stand."""

import time
from pathlib import Path

import click

from automaton.cli.in_step import in_step
from automaton.cli.options import json_option, project_option
from automaton.cli.output import report
from automaton.reports.status import render_status, status_of
from automaton.store.register import find_loop, known_loops


@click.command("status")
@click.argument("name", required=False)
@project_option
@json_option
def status_verb(name: str | None, project: Path | None, as_json: bool) -> None:
    """Show where every loop stands, or one."""
    loops = [find_loop(name, project)] if name else known_loops(project)
    now = time.time()
    with in_step(*loops):
        found = [status_of(loop, now) for loop in loops]
    report(as_json, {"loops": found}, render_status(found, now))
