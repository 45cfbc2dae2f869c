"""The supervisor and the healer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report, warn
from automaton.cli.working import at_work
from automaton.forges.delivery import deliver
from automaton.healing.healer import look
from automaton.healing.supervising.supervisor import Supervisor
from automaton.iteration.admission import open_context
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import require_approval
from automaton.reports.scores import describe_scores
from automaton.store.healing import HealerNote, healer_notes
from automaton.store.loop import Loop
from automaton.store.wording import describe_cost
from automaton.system.scope import Scope
from automaton.tick import holding
from automaton.workspaces.context import Context


@click.command("supervise")
@takes_loop
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD...")
def supervise_verb(loop: Loop, argv: tuple[str, ...]) -> int:
    """Run a service from the loop's branch: report its failures, reload it, revert what kills it.

    Its output and signals pass through, and the exit code is its own.
    """
    require_approval(loop, definition := load_definition(loop))
    context = open_context(loop, definition, Scope(loop.service), _say)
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
    path, repo = Path(word), context.repo.project
    if not path.is_absolute():
        return word
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(repo.root):
        return word
    name = path.relative_to(repo.root).as_posix()
    tracked = repo.read(f"refs/heads/{context.definition.base}", name) is not None
    return str(context.loop.service / "tree" / name) if tracked else word


@click.command("heal")
@takes_loop
@click.option("--rules", is_flag=True, help="Use only the built-in rules, and call no agent.")
@click.option("--journal", is_flag=True, help="Show the earlier looks, and take no new one.")
@json_option
def heal_verb(loop: Loop, rules: bool, journal: bool, as_json: bool) -> None:
    """Have the healer look over a loop's latest iterations now, score them and file tasks."""
    if journal:
        earlier = healer_notes(loop)
        text = "\n\n".join(_render(loop, note) for note in earlier)
        report(as_json, {"notes": earlier}, text or f"No look yet. Try {loop.command('heal')}.")
        return
    with at_work(loop) as context:
        require_approval(loop, context.definition)
        result = look(context, rules_only=rules)
    if result.note:
        scores = "\n".join(f"  {line}" for line in describe_scores(result.note.scores))
        text = f"{_render(loop, result.note)}\n\n{scores}"
    else:
        text = (
            f"The healer's look failed, and changed nothing. {result.failure}\n"
            f"Its logs are in {loop.logs('healer')}.\n"
            f"{loop.command('heal', '--rules')} needs no agent."
        )
    report(as_json, result, text)


def _render(loop: Loop, note: HealerNote) -> str:
    when = f"{note.time.astimezone():%Y-%m-%d %H:%M}"
    title = f"Look after iteration {note.iteration}, {when}, by {note.by}"
    lines = [f"{title} (cost: {describe_cost(note.cost)})", note.summary]
    lines += [f"- {finding}" for finding in note.findings]
    if note.tasks:
        lines.append(f"New tasks: {', '.join(map(str, note.tasks))}. See {loop.command('tasks')}.")
    return "\n  ".join(lines)
