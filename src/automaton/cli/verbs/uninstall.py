import click

from automaton.cli.options import json_option
from automaton.cli.output import has_terminal, report
from automaton.errors import AutomatonError
from automaton.install.uninstalling import uninstall


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def command(yes: bool, as_json: bool) -> None:
    """Remove the command, schedules and caches. Every project keeps its history."""
    if not yes and not has_terminal():
        raise AutomatonError("Nothing was removed.", "Confirm with `automaton --uninstall --yes`.")
    if not yes and not click.confirm("Remove Automaton and all of its schedules?", err=True):
        return
    done = uninstall()
    lines = [f"Removed {what}" for what in done.removed]
    lines += [f"Left {path}: {what}" for path, what in done.left.items()]
    report(as_json, done, "\n".join(lines) or "There was nothing to remove.")
