"""Taking a loop's work, or refusing it."""

import re
import time
from contextlib import suppress
from functools import partial

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report, warn
from automaton.cli.working import at_work, beside_the_tick, deciding
from automaton.errors import AutomatonError
from automaton.healing.harm import awaiting_rollback, demand_rollback
from automaton.iteration.own import proposals
from automaton.queue.accepting import accept_held
from automaton.queue.applying import Wish, apply
from automaton.queue.branch import Branch
from automaton.queue.rebuilding import follow_base
from automaton.queue.rollback import drop, find_landing, roll_back
from automaton.reports.iterations import render_iteration
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.records import Ended, Iteration
from automaton.store.state import load_state
from automaton.store.upkeep import find_remedy
from automaton.system.files import Busy
from automaton.system.text import counted
from automaton.workspaces.preparing import APPLY_SLOT


def _choices(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[range]:
    found = []
    for word in (word for text in given for word in text.replace(",", " ").split() or [""]):
        parts = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)
        if not parts or not (span := range(int(parts[1]), int(parts[2] or parts[1]) + 1)):
            raise click.BadParameter(f"{word!r} names no iteration. Write them like 3,5,8-10.")
        found.append(span)
    return found


@click.command("apply")
@takes_loop
@click.argument("number", type=int, metavar="[N]", required=False)
@click.option(
    "--only",
    multiple=True,
    callback=_choices,
    metavar="N,M-K",
    help="Take only these iterations.",
)
@click.option("--squash", is_flag=True, help="Take them as one commit.")
@click.option("--message", "-m", metavar="TEXT", help="The subject of the squashed commit.")
@click.option("--skip-checks", is_flag=True, help="Merge without running the gates on the result.")
@json_option
def apply_verb(
    loop: Loop,
    number: int | None,
    only: list[range],
    squash: bool,
    message: str | None,
    skip_checks: bool,
    as_json: bool,
) -> None:
    """Put the changes that wait on the base if they pass there, or accept held iteration N."""
    if number is not None and (only or squash):
        raise click.UsageError(f"N accepts a held iteration. To merge it, use --only {number}.")
    if message is not None and not (squash and message.strip()):
        raise click.UsageError("--message needs some text, and goes with --squash.")
    if number is not None:
        with deciding(loop) as context:
            if remedy := find_remedy(loop, number):
                landed = proposals.accept(context, remedy, skip_checks)
            else:
                landed = accept_held(context, number, skip_checks)
        report(as_json, landed, render_iteration(loop, landed))
        return
    wish = Wish(only=only, squash=squash, subject=message, skip_checks=skip_checks)
    with beside_the_tick(loop, APPLY_SLOT) as context:
        done = apply(context, wish, partial(_rebuild_if_free, loop))
    text = (
        f"{'Squashed' if squash else 'Merged'} {counted(done.commits, 'commit')} into {done.base}."
    )
    if context.definition.shared:
        text += f" That is in {context.definition.land.remote}; `git pull` brings it here."
    if done.left:
        text += f" Still waiting: {counted(done.left, 'commit')}."
    if done.turned_away:
        text = "\n".join([text, "Left out, for the loop to make again:", *done.turned_away])
    report(as_json, done, text if done.commits else f"{done.base} has all of the loop's work.")


def _rebuild_if_free(loop: Loop, unfit: dict[str, str]) -> None:
    """Whatever is in the way, the next tick finds out the same."""
    with suppress(AutomatonError, Ended), at_work(loop, wait=0) as context:
        follow_base(Branch.of(context), unfit)


@click.command("drop")
@takes_loop
@click.argument("number", type=int, metavar="N")
@click.option("--why", default="", metavar="TEXT", help="Your reason, for the agent to learn from.")
@json_option
def drop_verb(loop: Loop, number: int, why: str, as_json: bool) -> None:
    """Turn down a held or landed iteration, and tell the loop not to try it again."""
    with deciding(loop) as context:
        remedy = find_remedy(loop, number)
        dropped = proposals.refuse(loop, remedy, why) if remedy else drop(context, number, why)
    report(as_json, dropped, render_iteration(loop, dropped))


_PATIENCE_SECONDS = 20


@click.command("rollback")
@takes_loop
@click.argument("number", type=int, metavar="[N]", required=False)
@click.option("--why", metavar="TEXT", help="The reason, for the commit and for later agents.")
@json_option
def rollback_verb(loop: Loop, number: int | None, why: str | None, as_json: bool) -> None:
    """Revert the last change that landed, or that of iteration N. It will not land again."""
    why = (why or "").strip() or "It was rolled back by hand."
    try:
        record = _now(loop, number, why)
    except Busy:
        if not (landing := find_landing(loop, number)).commit:
            raise
        record = _through_the_tick(loop, landing.iteration or 0, why)
    report(as_json, record, render_iteration(loop, record))
    if (state := load_state(loop)).status == "halted":
        warn(f"{loop.name} is halted. {state.reason}\nGo on with {loop.command('resume-loop')}.")


def _now(loop: Loop, number: int | None, why: str) -> Iteration:
    with deciding(loop, wait=1) as context:
        if remedy := find_remedy(loop, find_landing(loop, number).iteration):
            return proposals.refuse(loop, remedy, why)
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
