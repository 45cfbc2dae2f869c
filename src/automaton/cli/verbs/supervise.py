from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from automaton.cli.options import takes_loop
from automaton.cli.output import warn
from automaton.healing.serving import service_folder
from automaton.healing.supervisor import Supervisor
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import require_approval
from automaton.outbound.delivery import deliver
from automaton.system.scope import Scope
from automaton.tick import holding


@click.command()
@takes_loop
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD...")
def command(loop: Loop, argv: tuple[str, ...]) -> int:
    """Run a service from the loop's branch: report its failures, reload it, revert what kills it.

    Its output and signals pass through, and the exit code is its own.
    """
    require_approval(loop, definition := load_definition(loop))
    context = Context.open(loop, definition, Scope(service_folder(loop)), _say)
    return Supervisor(context, [_in_checkout(context, word) for word in argv], _holding).run()


@contextmanager
def _holding(loop: Loop) -> Iterator[Scope]:
    """A rollback is pushed and announced as a tick's would be."""
    with holding(loop) as scope:
        try:
            yield scope
        finally:
            deliver(loop, load_definition(loop), scope, _say)


def _say(text: str) -> None:
    """The service goes on when whoever read its output has gone."""
    with suppress(OSError):
        warn(f"automaton: {text}")


def _in_checkout(context: Context, word: str) -> str:
    """A full path to a tracked file would run the user's own copy, which no landing changes."""
    path, repo = Path(word), context.repo
    if not path.is_absolute():
        return word
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(repo.root):
        return word
    name = path.relative_to(repo.root).as_posix()
    tracked = repo.read(f"refs/heads/{context.base}", name) is not None
    return str(service_folder(context.loop) / "tree" / name) if tracked else word
