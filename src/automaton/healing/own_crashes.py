"""Automaton's own crashes, as tasks of the loop that works on its source."""

from pathlib import Path

from automaton.healing.diagnosis import signature
from automaton.healing.slim import task_text, title
from automaton.healing.traces import Frame, Trace, read_trace
from automaton.loops.loop import own_loop
from automaton.loops.tasks import Task, add_task


def queue_crash(traceback: str) -> Task | None:
    """One crash is enough: each is a bug. None where the installation has no such loop."""
    loop = own_loop()
    if not loop.definition_file.exists():
        return None
    read = read_trace(traceback)
    trace = Trace(read.message, read.type, read.language, tuple(map(_in_source, read.frames)))
    text = task_text(f"Automaton crashed: {title(trace, 'a bug')}.", trace, "", [])
    return add_task(loop, text, "failure", key=f"crash-{signature('bug', trace, '')}")


def _in_source(frame: Frame) -> Frame:
    """A release runs from `site-packages`, but the agent finds the same file under `src`."""
    package, path = Path(__file__).parents[1], Path(frame.file)
    if not path.is_relative_to(package):
        return frame
    return Frame(
        f"src/automaton/{path.relative_to(package).as_posix()}", frame.line, frame.function
    )
