import re

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report
from automaton.cli.working import at_work, deciding
from automaton.engine.accepting import accept_held
from automaton.engine.applying import apply_branch, apply_chosen
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.reports.iterations import render_iteration
from automaton.system.scope import Scope
from automaton.system.text import counted


def _choices(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[range]:
    found = []
    for word in (word for text in given for word in text.replace(",", " ").split() or [""]):
        parts = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)
        if not parts or not (span := range(int(parts[1]), int(parts[2] or parts[1]) + 1)):
            raise click.BadParameter(f"{word!r} names no iteration. Write them like 3,5,8-10.")
        found.append(span)
    return found


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="[N]", required=False)
@click.option(
    "--only",
    multiple=True,
    callback=_choices,
    metavar="N,M-K",
    help="Take only these iterations. A new combination has to pass the gates.",
)
@click.option("--squash", is_flag=True, help="Take them as one commit.")
@click.option("--message", "-m", metavar="TEXT", help="The subject of the squashed commit.")
@json_option
def command(
    loop: Loop,
    number: int | None,
    only: list[range],
    squash: bool,
    message: str | None,
    as_json: bool,
) -> None:
    """Merge a loop's branch into its base, or accept held iteration N onto the loop's branch."""
    if number is not None and (only or squash):
        raise click.UsageError(f"N accepts a held iteration. To merge it, use --only {number}.")
    if message is not None and not (squash and message.strip()):
        raise click.UsageError("--message needs some text, and goes with --squash.")
    if number is not None:
        with deciding(loop) as context:
            landed = accept_held(context, number)
        report(as_json, landed, render_iteration(loop, landed))
        return
    if only:
        with at_work(loop) as context:
            done = apply_chosen(context, only, squash, message)
    else:
        context = Context.open(loop, load_definition(loop), Scope(loop.private), progress)
        done = apply_branch(context, squash, message)
    text = (
        f"{'Squashed' if squash else 'Merged'} {counted(done.commits, 'commit')} into {done.base}."
    )
    if done.left:
        text += f" Still waiting: {counted(done.left, 'commit')}."
    report(as_json, done, text if done.commits else f"{done.base} has all of the loop's work.")
