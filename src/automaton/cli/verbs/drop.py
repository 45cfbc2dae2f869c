import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report
from automaton.cli.working import at_work
from automaton.engine.dropping import drop
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.outbound.delivery import deliver
from automaton.reports.iterations import render_iteration


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="N")
@click.option("--why", default="", metavar="TEXT", help="Your reason, for the agent to learn from.")
@json_option
def command(loop: Loop, number: int, why: str, as_json: bool) -> None:
    """Turn down a held or landed iteration, and tell the loop not to try it again."""
    definition = load_definition(loop)
    with at_work(loop, definition) as context:
        dropped = drop(context, number, why)
        deliver(loop, definition, context.scope, progress)
    report(as_json, dropped, render_iteration(loop, dropped))
