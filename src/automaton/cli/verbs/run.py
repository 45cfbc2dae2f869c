"""Iterations back to back."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import click
import msgspec

from automaton import run as running
from automaton.cli.main import INTERRUPTED, MUST_FIX
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report, show, warn
from automaton.cli.working import at_work
from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.loops.stopping import parse_duration
from automaton.loops.trust import require_approval
from automaton.reports.iterations import describe_budget, progress_line, render_run
from automaton.reports.plan import render_plan
from automaton.reports.scores import score
from automaton.run import carry_out
from automaton.store.log import of_run
from automaton.store.loop import Loop
from automaton.store.records import Ended, Iteration
from automaton.store.runs import Budget, Run, is_going, last_run, save_run
from automaton.store.tasks import all_tasks
from automaton.system import process
from automaton.system.process import own_command
from automaton.system.text import tail
from automaton.tick import holding
from automaton.workspaces.context import Say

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


@click.command("run")
@takes_loop
@click.option("--for", "seconds", metavar="TIME", callback=_seconds, help="Such as 2h or 1h30m.")
@click.option("--iterations", type=click.IntRange(min=1), metavar="N", help="At most N of them.")
@click.option("--usd", type=float, callback=_money, help="The most money for this run.")
@click.option("--until-landed", is_flag=True, help="Stop at the first landing.")
@click.option("--resume", is_flag=True, help="Go on with what is left of the last run's budget.")
@click.option("--detach", is_flag=True, help="After the pre-flight, go on without the terminal.")
@click.option(
    "--observe",
    metavar="TIME",
    callback=_seconds,
    help="Only run soak.command for that long, and report. It changes nothing.",
)
@click.option("--take-over", is_flag=True, hidden=True)
@json_option
def run_verb(
    loop: Loop,
    seconds: float | None,
    iterations: int | None,
    usd: float | None,
    until_landed: bool,
    resume: bool,
    detach: bool,
    observe: float | None,
    take_over: bool,
    as_json: bool,
) -> int:
    """Run iterations back to back, after a pre-flight.

    With neither --for nor --iterations it runs for 8 hours. The loop's daily limits still hold.
    """
    budget = Budget(seconds=seconds, iterations=iterations, usd=usd, until_landed=until_landed)
    if observe:
        if resume or detach or budget != Budget():
            raise click.UsageError("--observe does no iteration, so it takes no option of a run.")
        return _observe(loop, observe, as_json)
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
        return _conclude(loop, _take_over(loop, say, tell), as_json)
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
        hand_over(loop, run)
    run = taken_over(loop)
    text = (
        f"It is detached, and writes its progress to {loop.output('run')}.\n"
        f"Watch it with {loop.command('log', '--follow')}; end it with {loop.command('stop-loop')}."
    )
    report(as_json, _facts(loop, run, []) | {"output": str(loop.output("run"))}, text)
    return 0


def _observe(loop: Loop, seconds: float, as_json: bool) -> int:
    from automaton.healing.observing import describe_observation, observe

    with at_work(loop, wait=1) as context:
        require_approval(loop, context.definition)
        try:
            seen = observe(context, seconds)
        except Ended as ended:
            raise AutomatonError(f"{loop.name} cannot be observed.", str(ended)) from None
    report(as_json, seen, describe_observation(seen))
    return 0 if seen.unchanged else MUST_FIX


def _facts(loop: Loop, run: Run, records: list[Iteration]) -> dict[str, object]:
    """`iterations` is a list here, as it is in `--log`."""
    return {"name": loop.name, **msgspec.to_builtins(run), "iterations": records}


def _conclude(loop: Loop, run: Run, as_json: bool) -> int:
    records = of_run(loop, run)
    scores = score(records, all_tasks(loop))
    report(as_json, _facts(loop, run, records) | {"scores": scores}, render_run(loop, run, scores))
    return _EXITS.get(run.reason or "", 0)


_HAND_OVER_SECONDS = 60


def hand_over(loop: Loop, run: Run) -> None:
    """Start a process that outlives the terminal, and takes the run once the loop is let go."""
    run.ended = run.process = None
    save_run(loop, run)
    loop.output("run").write_bytes(b"")
    arguments = ["--run", loop.name, "--project", str(loop.project), "--take-over"]
    process.detach([*own_command(), *arguments], loop.output("run"))


def _take_over(loop: Loop, say: Say, tell: Callable[[Run, Iteration], None]) -> Run:
    """The other end of `hand_over`. A scheduled tick may have got in between, and is waited for."""
    with holding(loop, wait=load_definition(loop).limits.iteration_seconds) as scope:
        run = last_run(loop)
        if not run or run.ended:
            raise AutomatonError("No run waits to be taken over.", f"Use {loop.command('run')}.")
        return carry_out(loop, scope, run, say, tell)


def taken_over(loop: Loop) -> Run:
    """The run, once the detached process has it."""
    deadline = time.monotonic() + _HAND_OVER_SECONDS
    while not ((run := last_run(loop)) and (run.ended or is_going(run))):
        if time.monotonic() > deadline:
            words = tail(loop.output("run").read_text("utf-8", errors="replace"))
            raise AutomatonError(
                f"The detached run has not begun. {words}".strip(),
                f"See whether it has by now with {loop.command('status')}.",
            )
        time.sleep(0.05)
    return run
