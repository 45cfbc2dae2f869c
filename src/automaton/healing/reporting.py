"""From a reported failure, or a crash of Automaton's own, to a task."""

import time
from pathlib import Path

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.healing import trigger
from automaton.healing.diagnosis import classify, general_operation, signature
from automaton.healing.failure_summary import headline, scrubbed, task_text, title
from automaton.healing.traces import read_trace
from automaton.languages.protocol import Frame, Trace
from automaton.loops.loop_json import load_definition
from automaton.store.healing import FAILURES, Ledger, Seen
from automaton.store.loop import Loop
from automaton.store.records import FailureKind
from automaton.store.tasks import Task, add_task, all_tasks
from automaton.system.text import counted, plain

TEXT_LIMIT = 2**17
MOST_TASKS = 3
"""For one signature, however often it comes back after a fix."""


class Reported(Struct, frozen=True, kw_only=True):
    kind: FailureKind
    signature: str
    counts: bool
    """Whether failures of this kind can make a task."""
    in_a_row: int
    threshold: int
    total: int
    task: int | None
    created: bool
    """Whether this report made the task."""


def report_failure(loop: Loop, text: str, operation: str = "", fatal: bool = False) -> Reported:
    """Count a failure, and queue a task once it has come often enough in a row."""
    definition, text = load_definition(loop), _bounded(text)
    settings, trace, operation = definition.failures, read_trace(text), _named(operation)
    kind = classify(text, trace, settings.rules, fatal)
    report = Seen(
        signature=signature(kind, trace, operation),
        kind=kind,
        error=headline(trace, 200),
        operation=operation,
    )
    counts, refusal, created = kind in ("bug", "timeout"), None, False
    with loop.store.editing(FAILURES) as ledger:
        now = time.time()
        seen = ledger.count(report, counts, now)
        if counts and seen.in_a_row >= settings.threshold:
            try:
                created = _queue(loop, seen, trace)
            except AutomatonError as error:
                refusal = error
        wake = counts and seen.task is not None and trigger.claim(ledger, now, urgent=created)
    # Only now, so that a full queue does not cost the count.
    if refusal:
        raise refusal
    if wake:
        trigger.arm(loop, definition)
    return Reported(
        kind=kind,
        signature=seen.signature,
        counts=counts,
        in_a_row=seen.in_a_row,
        threshold=settings.threshold,
        total=seen.total,
        task=seen.task,
        created=created,
    )


def report_success(loop: Loop, operation: str = "") -> int:
    """End the rows of `operation`, or all of them. Returns how many there were.

    A service may call this for each request, so it writes only if that changes something.
    """
    operation = _named(operation)

    def concerned(ledger: Ledger) -> list[Seen]:
        return [seen for seen in ledger.failures if not operation or seen.operation == operation]

    def is_cured(seen: Seen) -> bool:
        return seen.task in done and not seen.relapse

    known = concerned(loop.store.read(FAILURES))
    awaited = any(seen.task and not seen.relapse for seen in known)
    done = {task.id for task in all_tasks(loop) if task.status == "done"} if awaited else set()
    if not any(seen.in_a_row or is_cured(seen) for seen in known):
        return 0
    with loop.store.editing(FAILURES) as ledger:
        rows = sum(seen.in_a_row > 0 for seen in concerned(ledger))
        for seen in concerned(ledger):
            seen.in_a_row, seen.relapse = 0, seen.relapse or is_cured(seen)
    return rows


def _bounded(text: str) -> str:
    """Go and Node say what went wrong at the start, and Python at the end."""
    if len(text) > TEXT_LIMIT:
        text = f"{text[: TEXT_LIMIT // 2]}\n{text[-TEXT_LIMIT // 2 :]}"
    if not (text := plain(text).removeprefix("\ufeff")).strip():
        raise AutomatonError(
            "The report has no text.", "Give it the error or the trace, such as `< error.log`."
        )
    return text


def _named(operation: str) -> str:
    return general_operation(scrubbed(operation, 200))


def _queue(loop: Loop, seen: Seen, trace: Trace) -> bool:
    """Code that is not deployed yet goes on failing after its fix, which is no reason for more."""
    if seen.task and not (seen.relapse and seen.tasks_made < MOST_TASKS):
        return False
    subject = title(trace, "A timeout" if seen.kind == "timeout" else "A bug")
    what = f"{subject}, reported {counted(seen.in_a_row, 'time')} in a row."
    if seen.task:
        what += f" It is back, though task {seen.task} was to mend it."
    text = task_text(what, trace, seen.operation, [loop.service / "tree", loop.project])
    task = add_task(loop, text, "failure", key=f"failure-{seen.signature}")
    created = task.id != seen.task
    seen.task, seen.relapse, seen.tasks_made = task.id, False, seen.tasks_made + created
    return created


def queue_crash(traceback: str) -> Task | None:
    """One crash is enough: each is a bug. None where the installation has no such loop."""
    from automaton.loops.own import own_loops

    if not (loops := own_loops()):
        return None
    read = read_trace(traceback)
    trace = Trace(read.message, read.type, read.language, tuple(map(_in_source, read.frames)))
    text = task_text(f"Automaton crashed: {title(trace, 'a bug')}.", trace, "", [])
    return add_task(loops[0], text, "failure", key=f"crash-{signature('bug', trace, '')}")


def _in_source(frame: Frame) -> Frame:
    """A release runs from `site-packages`, but the agent finds the same file under `src`."""
    package, path = Path(__file__).parents[1], Path(frame.file)
    if not path.is_relative_to(package):
        return frame
    return Frame(
        f"src/automaton/{path.relative_to(package).as_posix()}", frame.line, frame.function
    )
