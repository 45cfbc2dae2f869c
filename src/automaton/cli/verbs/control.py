"""Pausing, resuming and stopping loops."""

import click

from automaton.cli.options import json_option, present, takes_loops
from automaton.cli.output import report_each
from automaton.loops.lifecycle import pause_loop, resume_loop, stop_loop
from automaton.store.loop import Loop
from automaton.store.views import restore


@click.command("pause-loop")
@takes_loops
@json_option
def pause_loop_verb(loops: list[Loop], as_json: bool) -> None:
    """Pause a loop. An iteration that is running finishes."""
    for loop in loops:
        pause_loop(present(loop))
    report_each(as_json, loops, "paused", "Paused")


@click.command("resume-loop")
@takes_loops
@json_option
def resume_loop_verb(loops: list[Loop], as_json: bool) -> None:
    """Let a paused or halted loop work again, or restore one that `git clean` removed."""
    for loop in loops:
        restore(loop)
        resume_loop(present(loop))
    report_each(as_json, loops, "running", "Resumed")


@click.command("stop-loop")
@takes_loops
@json_option
def stop_loop_verb(loops: list[Loop], as_json: bool) -> None:
    """Pause a loop, and end the iteration that is running."""
    for loop in loops:
        stop_loop(present(loop))
    report_each(as_json, loops, "paused", "Stopped and paused")
