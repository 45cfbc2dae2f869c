import click

from automaton.cli.giving import text_of, warn_if_unheard
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.engine.work import wake
from automaton.loops.loop import Loop
from automaton.loops.tasks import add_task


@click.command()
@takes_loop
@click.argument("text")
@click.option("--check", metavar="CMD", help="A command that fails now and passes once it is done.")
@json_option
def command(loop: Loop, text: str, check: str | None, as_json: bool) -> None:
    """Queue a task for a loop's agent.

    With - as TEXT, it is read from stdin.
    """
    warn_if_unheard(loop)
    task = add_task(loop, text_of(text), "user", check)
    wake(loop)
    proof = "its check and the gates pass" if check else "the gates pass"
    report(as_json, task, f"Added task {task.id} to {loop.name}. It lands once {proof}.")
