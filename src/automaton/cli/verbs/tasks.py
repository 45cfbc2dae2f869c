import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.loop import Loop
from automaton.loops.tasks import Task, all_tasks
from automaton.system.text import one_line


@click.command()
@takes_loop
@json_option
def command(loop: Loop, as_json: bool) -> None:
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
