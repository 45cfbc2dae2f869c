import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report
from automaton.engine.applying import accept_held, apply_branch
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.reports.iterations import render_iteration
from automaton.system.scope import Scope
from automaton.system.text import counted
from automaton.tick import holding


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="[N]", required=False)
@json_option
def command(loop: Loop, number: int | None, as_json: bool) -> None:
    """Merge a loop's branch into its base, or accept held iteration N onto the loop's branch."""
    definition = load_definition(loop)
    if number is None:
        done = apply_branch(Context.open(loop, definition, Scope(loop.private), progress))
        text = f"Merged {counted(done.commits, 'commit')} into {done.base}."
        report(as_json, done, text if done.commits else f"{done.base} has all of the loop's work.")
        return
    with holding(loop, wait=10) as scope:
        landed = accept_held(Context.open(loop, definition, scope, progress), number)
    report(as_json, landed, render_iteration(loop, landed))
