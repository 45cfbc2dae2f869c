import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.log import history, of_run
from automaton.loops.loop import Loop
from automaton.loops.runs import last_run
from automaton.loops.scores import describe_scores, score
from automaton.loops.tasks import all_tasks
from automaton.system.text import counted


@click.command()
@takes_loop
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="The latest N iterations.")
@json_option
def command(loop: Loop, last: int | None, as_json: bool) -> None:
    """Score a loop's last run on ten dimensions, or all its iterations if it has had no run."""
    run = None if last else last_run(loop)
    entries = of_run(loop, run) if run else history(loop, last)
    scores = score(entries, all_tasks(loop))
    title = f"{loop.name}, {counted(len(entries), 'iteration')}" + (
        f" of run {run.id}" if run else ""
    )
    result = {"run": run and run.id, "iterations": len(entries), "scores": scores}
    report(as_json, result, "\n  ".join([title, *describe_scores(scores)]))
