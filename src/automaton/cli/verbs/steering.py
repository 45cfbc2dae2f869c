"""Tasks, ideas and notes."""

import sys

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report, warn
from automaton.errors import AutomatonError
from automaton.loops.lifecycle import wake
from automaton.loops.loop_json import load_definition
from automaton.store.loop import Loop
from automaton.store.notes import Kind, Note, add_note, drop_note, forget_lessons, lessons, notebook
from automaton.store.state import JOURNAL, load_state
from automaton.store.tasks import Task, add_task, all_tasks, drop_task
from automaton.system.text import counted, decoded, one_line


@click.command("add-task")
@takes_loop
@click.argument("text")
@click.option("--check", metavar="CMD", help="A command that fails now and passes once it is done.")
@json_option
def add_task_verb(loop: Loop, text: str, check: str | None, as_json: bool) -> None:
    """Queue a task for a loop's agent.

    With - as TEXT, it is read from stdin.
    """
    warn_if_unheard(loop)
    if check and load_definition(loop).shared:
        warn("Warning: a check runs only in the clone that gave it. Other runners drop the task.")
    task = add_task(loop, text_of(text), "user", check)
    wake(loop)
    proof = "its check and the gates pass" if check else "the gates pass"
    report(as_json, task, f"Added task {task.id} to {loop.name}. It lands once {proof}.")


@click.command("tasks")
@takes_loop
@json_option
def tasks_verb(loop: Loop, as_json: bool) -> None:
    """List a loop's tasks."""
    tasks = all_tasks(loop)
    text = "\n".join(line for task in tasks for line in _lines(loop, task))
    empty = f"No tasks. Add one with {loop.command('add-task', 'TEXT')}."
    report(as_json, {"tasks": tasks}, text or empty)


def _lines(loop: Loop, task: Task) -> list[str]:
    notes = [task.reason]
    if task.check and task.status == "open":
        notes.append(f"Check: {one_line(task.check, 100)}")
    if task.iterations and task.status == "done":
        notes.append(f"Landed in iteration {task.iterations[-1]}.")
    if task.iterations and task.status == "held":
        notes.append(f"Accept it with {loop.command('apply', task.iterations[-1])}.")
    head = f"{task.id:>4}  {task.status:<9}{task.source:<9}"
    return [head + one_line(task.text, 76), *(" " * len(head) + note for note in notes if note)]


@click.command("drop-task")
@takes_loop
@click.argument("number", metavar="ID", type=int)
@json_option
def drop_task_verb(loop: Loop, number: int, as_json: bool) -> None:
    """Take a task off a loop's queue."""
    task = drop_task(loop, number, "You dropped it.")
    if (draft := loop.store.read(JOURNAL).in_flight) and draft.task == number and loop.is_at_work():
        warn(f"Warning: an iteration is at work on it. End that with {loop.command('stop-loop')}.")
    report(as_json, task, f"Dropped task {number} of {loop.name}.")


@click.command("add-idea")
@takes_loop
@click.argument("text")
@json_option
def add_idea_verb(loop: Loop, text: str, as_json: bool) -> None:
    """Give a loop an idea, for one iteration to try.

    With - as TEXT, it is read from stdin.
    """
    definition = load_definition(loop)
    if not (definition.metric.command or definition.backlog):
        warn(
            "Warning: ideas are for a metric or a backlog, and this loop has neither. "
            f"To have something done, use {loop.command('add-task', 'TEXT')}."
        )
    give_note(loop, "idea", text, "Ideas are tried one by one, after the open tasks.", as_json)


@click.command("add-note")
@takes_loop
@click.argument("text")
@json_option
def add_note_verb(loop: Loop, text: str, as_json: bool) -> None:
    """Tell a loop's agent something in every prompt from now on.

    With - as TEXT, it is read from stdin.
    """
    give_note(loop, "note", text, "It is in every prompt from now on.", as_json)


@click.command("notes")
@takes_loop
@json_option
def notes_verb(loop: Loop, as_json: bool) -> None:
    """List your notes and ideas for a loop, and its agents' lessons."""
    notes, learnt = notebook(loop).notes, lessons(loop)
    lines = [*map(_notes_line, notes), *(f"{'':>4}  {'lesson':<8}{lesson}" for lesson in learnt)]
    empty = f"No notes, ideas or lessons. Add a note with {loop.command('add-note', 'TEXT')}."
    report(as_json, {"notes": notes, "lessons": learnt}, "\n".join(lines) or empty)


def _notes_line(note: Note) -> str:
    head = f"{note.id:>4}  {note.kind:<8}"
    tried = f" (tried in iteration {note.tried_in})" if note.tried_in else ""
    return head + note.text.replace("\n", "\n" + " " * len(head)) + tried


@click.command("drop-note")
@takes_loop
@click.argument("number", metavar="[ID]", type=int, required=False)
@click.option("--lessons", is_flag=True, help="The agents' lessons, in place of ID.")
@json_option
def drop_note_verb(loop: Loop, number: int | None, lessons: bool, as_json: bool) -> None:
    """Remove a note or an idea from a loop, or all of its lessons."""
    if lessons == (number is not None):
        raise click.UsageError("Give either the ID of a note or an idea, or --lessons.")
    if number is None:
        dropped = forget_lessons(loop)
        report(as_json, {"dropped": dropped}, f"Dropped {counted(dropped, 'lesson')}.")
    else:
        note = drop_note(loop, number)
        report(as_json, note, f"Dropped {note.kind} {note.id} of {loop.name}.")


_STDIN_LIMIT = 2**20


def text_of(argument: str) -> str:
    if argument != "-":
        return argument
    try:
        return decoded(sys.stdin.buffer.read(_STDIN_LIMIT), "strict")
    except UnicodeDecodeError:
        raise AutomatonError("The text on stdin is not UTF-8.", "Save it as UTF-8.") from None


def warn_if_unheard(loop: Loop) -> None:
    agent = load_definition(loop).agent
    if not (name := agent.name) or agent.is_free:
        remedy = loop.command("configure-loop", "--set", "agent.name=claude")
        cause = f"the agent {name} reads no prompt" if name else "the loop has no agent"
        warn(f"Warning: {cause}, so this waits until you name a coding agent, as in {remedy}.")
    if (status := load_state(loop).status) in ("paused", "halted"):
        warn(f"Warning: the loop is {status}, so this waits for {loop.command('resume-loop')}.")


def give_note(loop: Loop, kind: Kind, text: str, effect: str, as_json: bool) -> None:
    warn_if_unheard(loop)
    note = add_note(loop, kind, text_of(text))
    wake(loop)
    report(as_json, note, f"Added {kind} {note.id} to {loop.name}. {effect}")
