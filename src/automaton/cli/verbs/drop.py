import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.cli.working import deciding
from automaton.engine.dropping import drop
from automaton.loops.loop import Loop
from automaton.reports.iterations import render_iteration


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="N")
@click.option("--why", default="", metavar="TEXT", help="Your reason, for the agent to learn from.")
@json_option
def command(loop: Loop, number: int, why: str, as_json: bool) -> None:
    """Turn down a held or landed iteration, and tell the loop not to try it again."""
    with deciding(loop) as context:
        dropped = drop(context, number, why)
    report(as_json, dropped, render_iteration(loop, dropped))
