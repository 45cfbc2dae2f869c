import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.cli.working import measuring
from automaton.errors import AutomatonError
from automaton.judge.comparing import compare_commits
from automaton.loops.log import find_iteration
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.wording import describe_metric
from automaton.reports.layout import Sheet


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="N")
@json_option
def command(loop: Loop, number: int, as_json: bool) -> None:
    """Measure iteration N against its baseline again. Its outcome stays as it is."""
    definition, entry = load_definition(loop), find_iteration(loop, number)
    if not (entry.baseline and entry.commit and entry.metric and definition.metric.command):
        raise AutomatonError(
            f"Iteration {number} has no measurement to repeat.",
            f"See what became of it with {loop.command('show', number)}.",
        )
    with measuring(loop) as context:
        context.say(f"Measuring {entry.baseline[:10]} against {entry.commit[:10]}")
        logged = context.logging_to(loop.logs("remeasured"))
        metric = compare_commits(logged, entry.baseline, entry.commit)
    sheet = Sheet(label_width=6)
    sheet.line((f"Iteration {number} of {loop.name}", "bold"))
    sheet.fact("Then", describe_metric(entry.metric))
    sheet.fact("Now", describe_metric(metric))
    report(as_json, {"iteration": number, "recorded": entry.metric, "metric": metric}, sheet.done())
