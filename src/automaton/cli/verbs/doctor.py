import shutil
from pathlib import Path

import click

from automaton.cli.exits import MUST_FIX
from automaton.cli.options import json_option, project_option
from automaton.cli.output import emit, progress, report
from automaton.loops.register import find_loop, known_loops


@click.command()
@click.argument("name", required=False)
@project_option
@click.option("--skip-checks", is_flag=True, help="Run no hook, gate or metric.")
@click.option("--probe", is_flag=True, hidden=True)
@json_option
def command(
    name: str | None, project: Path | None, skip_checks: bool, probe: bool, as_json: bool
) -> int:
    """Find out why ticks do not come or do not work, and how to mend it."""
    from automaton.install.doctor.checkup import check_up, render_checkup
    from automaton.install.doctor.probe import answer_probe

    loops = [find_loop(name, project)] if name else known_loops(project)
    if probe and name:
        emit(answer_probe(loops[0], progress))
        return 0
    checkup = check_up(loops, not skip_checks, progress)
    report(as_json, checkup, render_checkup(checkup, shutil.get_terminal_size((100, 24)).columns))
    return 0 if checkup.ok else MUST_FIX
