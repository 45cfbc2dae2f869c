import time

import click
import msgspec

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report, show, warn
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.reports.following import Follower, Said
from automaton.reports.iterations import render_log

_PAUSE_SECONDS = 0.25
_SHOWN_FIRST = 10


@click.command()
@takes_loop
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the latest N.")
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Show the agent at work, until Ctrl-C. With --json, one object on each line.",
)
@json_option
def command(loop: Loop, last: int | None, follow: bool, as_json: bool) -> None:
    """List a loop's iterations."""
    if follow:
        _follow(loop, last or _SHOWN_FIRST, as_json)
        return
    entries = history(loop, last)
    text = render_log(entries) or f"No iterations yet. Try {loop.command('tick')}."
    report(as_json, {"iterations": entries}, text)


def _follow(loop: Loop, last: int, as_json: bool) -> None:
    follower = Follower(loop, last)
    warn(f"Following {loop.name}. Ctrl-C ends this, and leaves the loop running.")
    while loop.definition_file.exists():
        for event in follower.news():
            if as_json:
                click.echo(msgspec.json.encode(event))
            else:
                show(_line(event))
        time.sleep(_PAUSE_SECONDS)
    warn(f"{loop.name} was deleted.")


def _line(event: Said | Iteration) -> str:
    if isinstance(event, Iteration):
        return render_log([event])
    return f"{event.iteration:>4}  {f'{event.speaker} ' if event.speaker else ''}| {event.line}"
