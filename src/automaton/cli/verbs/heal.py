import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.cli.working import at_work
from automaton.healing.healer import look
from automaton.loops.healer_journal import Note, notes
from automaton.loops.loop import Loop
from automaton.loops.scores import describe_scores
from automaton.loops.trust import require_approval
from automaton.loops.wording import describe_cost


@click.command()
@takes_loop
@click.option("--rules", is_flag=True, help="Use only the built-in rules, and call no agent.")
@click.option("--journal", is_flag=True, help="Show the earlier looks, and take no new one.")
@json_option
def command(loop: Loop, rules: bool, journal: bool, as_json: bool) -> None:
    """Have the healer look over a loop's latest iterations now, score them and file tasks."""
    if journal:
        earlier = notes(loop)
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


def _render(loop: Loop, note: Note) -> str:
    when = f"{note.time.astimezone():%Y-%m-%d %H:%M}"
    title = f"Look after iteration {note.iteration}, {when}, by {note.by}"
    lines = [f"{title} (cost: {describe_cost(note.cost)})", note.summary]
    lines += [f"- {finding}" for finding in note.findings]
    if note.tasks:
        lines.append(f"New tasks: {', '.join(map(str, note.tasks))}. See {loop.command('tasks')}.")
    return "\n  ".join(lines)
