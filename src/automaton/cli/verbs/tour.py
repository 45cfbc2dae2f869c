import click

from automaton.cli.options import json_option
from automaton.cli.output import emit, show, warn
from automaton.tour import tour


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Watch a cheat get turned away and a real change land, on a sample project. It is free."""
    iterations = tour(warn if as_json else show)
    if as_json:
        emit({"iterations": iterations})
