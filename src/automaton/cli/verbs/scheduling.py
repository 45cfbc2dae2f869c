"""Putting a loop on the system's scheduler, and taking it off."""

from pathlib import Path

import click

from automaton.cli.options import json_option, project_option, takes_loop
from automaton.cli.output import emit, report, warn
from automaton.errors import AutomatonError
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop_json import load_definition
from automaton.schedulers.control import Scheduler
from automaton.schedulers.schedule import (
    SCHEDULERS,
    choose_scheduler,
    install_schedule,
    job_of,
    native_schedulers,
    uninstall_schedule,
)
from automaton.store.loop import Loop
from automaton.store.register import find_loop
from automaton.system.text import duration


@click.command("install-schedule")
@takes_loop
@click.option(
    "--interval",
    type=click.IntRange(1, 366 * 86400),
    metavar="SECONDS",
    help="The time between ticks, which the loop then keeps. The default is the loop's.",
)
@click.option("--scheduler", "kind", type=click.Choice(list(SCHEDULERS)), help="Which to use.")
@click.option("--print", "only_print", is_flag=True, help="Print the unit and change nothing.")
@json_option
def install_schedule_verb(
    loop: Loop, interval: int | None, kind: str | None, only_print: bool, as_json: bool
) -> None:
    """Have the system's scheduler fire a loop's ticks."""
    stored = load_definition(loop).schedule.interval_seconds
    interval = interval or stored
    if only_print:
        scheduler = SCHEDULERS[kind] if kind else _likeliest(loop)
        unit = scheduler.render(job_of(loop, scheduler, interval))
        if as_json:
            emit({"scheduler": scheduler.name, "unit": unit})
        else:
            click.echo(unit, nl=False)
        return
    scheduler = choose_scheduler(loop, kind)
    warnings = install_schedule(loop, scheduler, interval)
    if interval != stored:
        configure_loop(loop, [f"schedule.interval_seconds={interval}"])
    for warning in warnings:
        warn(f"Warning: {warning}")
    facts = {"name": loop.name, "scheduler": scheduler.name, "interval_seconds": interval}
    text = f"{loop.name} ticks every {duration(max(interval, 60))}, by {scheduler.name}."
    report(as_json, facts | {"warnings": warnings}, text)


def _likeliest(loop: Loop) -> Scheduler:
    """Printing works even on a machine that has no scheduler."""
    try:
        return choose_scheduler(loop, None)
    except AutomatonError:
        return native_schedulers()[-1]


@click.command("uninstall-schedule")
@click.argument("name")
@project_option
@json_option
def uninstall_schedule_verb(name: str, project: Path | None, as_json: bool) -> None:
    """Take a loop off the system's scheduler."""
    removed = uninstall_schedule(find_loop(name, project))
    text = f"{name} is no longer scheduled." if removed else f"{name} was not scheduled."
    report(as_json, {"name": name, "removed": removed}, text)
