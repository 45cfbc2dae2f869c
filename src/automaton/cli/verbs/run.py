import math
from contextlib import suppress

import click
import msgspec

from automaton import run as running
from automaton.cli import detaching
from automaton.cli.exits import INTERRUPTED, MUST_FIX
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report, show, warn
from automaton.loops.log import of_run
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.runs import Budget, Run, output_file
from automaton.loops.scores import score
from automaton.loops.stopping import parse_duration
from automaton.loops.tasks import all_tasks
from automaton.reports.plan import render_plan
from automaton.reports.run import describe_budget, progress_line, render_run
from automaton.tick import holding

_A_NIGHT = 8 * 3600
_EXITS = {"failures": MUST_FIX, "blocked": MUST_FIX, "interrupted": INTERRUPTED}


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if seconds := parse_duration(text):
        return seconds
    raise click.BadParameter(f"{text!r} is no length of time. Write it like 8h, 1h30m or 45s.")


def _money(_context: click.Context, _option: click.Parameter, usd: float | None) -> float | None:
    if usd is not None and not 0 < usd < math.inf:
        raise click.BadParameter("it has to be an amount above zero.")
    return usd


@click.command()
@takes_loop
@click.option("--for", "seconds", metavar="TIME", callback=_seconds, help="Such as 2h or 1h30m.")
@click.option("--iterations", type=click.IntRange(min=1), metavar="N", help="At most N of them.")
@click.option("--usd", type=float, callback=_money, help="The most money for this run.")
@click.option("--until-landed", is_flag=True, help="Stop at the first landing.")
@click.option("--resume", is_flag=True, help="Go on with what is left of the last run's budget.")
@click.option("--detach", is_flag=True, help="After the pre-flight, go on without the terminal.")
@click.option("--take-over", is_flag=True, hidden=True)
@json_option
def command(
    loop: Loop,
    seconds: float | None,
    iterations: int | None,
    usd: float | None,
    until_landed: bool,
    resume: bool,
    detach: bool,
    take_over: bool,
    as_json: bool,
) -> int:
    """Run iterations back to back, after a pre-flight.

    With neither --for nor --iterations it runs for 8 hours. The loop's daily limits still hold.
    """
    budget = Budget(seconds=seconds, iterations=iterations, usd=usd, until_landed=until_landed)
    if resume and budget != Budget():
        raise click.UsageError("--resume keeps the run's budget. For another, start a new run.")
    if not (seconds or iterations):
        budget = msgspec.structs.replace(budget, seconds=_A_NIGHT)
    announce = warn if as_json else show

    # A terminal that has gone away must not end the work in the middle of a step.
    def say(text: str) -> None:
        with suppress(OSError):
            progress(text)

    def tell(run: Run, record: Iteration) -> None:
        with suppress(OSError):
            announce(progress_line(run, record))

    if take_over:
        return _conclude(loop, detaching.take_over(loop, say, tell), as_json)
    with holding(loop) as scope:
        resumed = running.resumable(loop) if resume else None
        commit, plan = running.prepare(loop, scope, say)
        announce(f"The plan for {loop.name}, in {loop.project}:\n{render_plan(plan)}")
        run = resumed or running.begin(loop, commit, budget)
        announce(
            f"Run {run.id} {'goes on' if resumed else 'starts'}. {describe_budget(run.budget)}"
        )
        if not detach:
            return _conclude(loop, running.carry_out(loop, scope, run, say, tell), as_json)
        detaching.hand_over(loop, run)
    run = detaching.taken_over(loop)
    text = (
        f"It is detached, and writes its progress to {output_file(loop)}.\n"
        f"Watch it with {loop.command('log', '--follow')}; end it with {loop.command('stop-loop')}."
    )
    report(as_json, _facts(loop, run, []) | {"output": str(output_file(loop))}, text)
    return 0


def _facts(loop: Loop, run: Run, records: list[Iteration]) -> dict[str, object]:
    """`iterations` is a list here, as it is in `--log`."""
    return {"name": loop.name, **msgspec.to_builtins(run), "iterations": records}


def _conclude(loop: Loop, run: Run, as_json: bool) -> int:
    records = of_run(loop, run)
    scores = score(records, all_tasks(loop))
    report(as_json, _facts(loop, run, records) | {"scores": scores}, render_run(loop, run, scores))
    return _EXITS.get(run.reason or "", 0)
