import click

from automaton import __version__
from automaton.cli.options import json_option
from automaton.cli.output import report


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Print Automaton's version."""
    report(as_json, {"version": __version__}, f"automaton {__version__}")
