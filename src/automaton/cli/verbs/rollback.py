import time

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report, warn
from automaton.cli.working import deciding
from automaton.engine.rollback import find_landing, roll_back
from automaton.errors import AutomatonError
from automaton.healing.harm import awaiting_rollback, demand_rollback
from automaton.loops.log import find_iteration
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.state import load_state
from automaton.reports.iterations import render_iteration
from automaton.system.files import Busy

_PATIENCE_SECONDS = 20


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="[N]", required=False)
@click.option("--why", metavar="TEXT", help="The reason, for the commit and for later agents.")
@json_option
def command(loop: Loop, number: int | None, why: str | None, as_json: bool) -> None:
    """Revert the last change that landed, or that of iteration N. It will not land again."""
    why = (why or "").strip() or "It was rolled back by hand."
    try:
        record = _now(loop, number, why)
    except Busy:
        record = _through_the_tick(loop, find_landing(loop, number).iteration or 0, why)
    report(as_json, record, render_iteration(loop, record))
    if (state := load_state(loop)).status == "halted":
        warn(f"{loop.name} is halted. {state.reason}\nGo on with {loop.command('resume-loop')}.")


def _now(loop: Loop, number: int | None, why: str) -> Iteration:
    with deciding(loop, wait=1) as context:
        return roll_back(context, number, why)


def _through_the_tick(loop: Loop, number: int, why: str) -> Iteration:
    """A tick that is watching acts on the demand at once, and any other when its iteration ends."""
    progress("A tick is running, and is asked to roll it back")
    demand_rollback(loop, number, why)
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while number in awaiting_rollback(loop) and time.monotonic() < give_up:
        time.sleep(0.2)
    if (record := find_iteration(loop, number)).outcome == "rolled-back":
        return record
    try:
        return _now(loop, number, why)
    except Busy:
        raise AutomatonError(
            f"Iteration {number} is not rolled back yet. The running tick does that when its "
            "iteration ends.",
            f"To have it now, run {loop.command('stop-loop')} and then this command again.",
        ) from None
