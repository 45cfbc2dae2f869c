"""One tick."""

import click
import msgspec
from msgspec.structs import asdict

from automaton.cli.main import INTERRUPTED, exit_code
from automaton.cli.options import json_option, names_loops, present
from automaton.cli.output import progress, report, show
from automaton.errors import AutomatonError
from automaton.loops.due import Trigger
from automaton.reports.iterations import render_iteration
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.tick import tick
from automaton.workspaces.context import Say


@click.command("tick")
@names_loops
@click.option("--scheduled", is_flag=True, help="Obey the interval, the window and the spacing.")
@click.option("--triggered", is_flag=True, hidden=True)
@click.option("--dry-run", is_flag=True, help="Rehearse it on a copy. An agent's calls still cost.")
@json_option
def tick_verb(
    loops: list[Loop], scheduled: bool, triggered: bool, dry_run: bool, as_json: bool
) -> int:
    """Run one tick now, of one loop or of each in turn."""
    is_all = click.get_current_context().params["every"]
    if dry_run and is_all:
        raise click.UsageError("--dry-run takes one loop's name.")
    if dry_run:
        return _rehearse(present(loops[0]), as_json)
    trigger: Trigger = "scheduled" if scheduled else "failure" if triggered else "manual"
    say = progress if trigger == "manual" else lambda _: None
    if is_all:
        return _tick_each(loops, trigger, say, as_json)
    result = tick(loop := present(loops[0]), trigger, say)
    report(as_json, result, render_iteration(loop, result))
    return exit_code(result.outcome)


def _tick_each(loops: list[Loop], trigger: Trigger, say: Say, as_json: bool) -> int:
    """One loop's trouble keeps no other from its tick."""
    results, code = [], 0
    for loop in loops:
        try:
            result = tick(loop, trigger, say)
        except (AutomatonError, OSError) as error:
            detail = str(AutomatonError.of(error))
            result = Iteration(outcome="failed", reason="setup", detail=detail)
        if not as_json:
            show(f"In {loop.project}:")
            show(render_iteration(loop, result))
        results.append({"name": loop.name, "project": str(loop.project), **asdict(result)})
        if (code := max(code, exit_code(result.outcome))) == INTERRUPTED:
            break
    if as_json or not loops:
        report(as_json, {"ticks": results}, "There are no loops.")
    return code


def _rehearse(loop: Loop, as_json: bool) -> int:
    from automaton.dry_run import dry_run
    from automaton.reports.iterations import render_dry_run

    result = dry_run(loop, progress)
    logs = result.logs and str(result.logs)
    facts = msgspec.to_builtins(result.record) | {
        "dry_run": True,
        "patch": result.patch,
        "logs": logs,
    }
    report(as_json, facts, render_dry_run(loop, result.record, result.patch, result.logs))
    return exit_code(result.record.outcome)
