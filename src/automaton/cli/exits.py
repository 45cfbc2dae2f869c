"""The one error handler: what the user sees, and the exit code."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import click

from automaton.cli.output import emit, warn
from automaton.errors import AutomatonError

MUST_FIX = 1
USAGE = 2
BUG = 3
INTERRUPTED = 130


def exit_code(outcome: str) -> int:
    return {"failed": MUST_FIX, "interrupted": INTERRUPTED}.get(outcome, 0)


def guarded(run: Callable[[], int], as_json: bool) -> int:
    try:
        return run()
    except click.UsageError as error:
        error.show()
        return USAGE
    except (click.Abort, KeyboardInterrupt):
        warn("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (AutomatonError, OSError) as error:
        problem, code = AutomatonError.of(error), MUST_FIX
    except Exception as error:
        problem, code = _report_bug(error), BUG
    warn(f"Error: {problem}")
    if as_json:
        emit({"error": problem.cause, "remedy": problem.remedy})
    return code


def _report_bug(error: Exception) -> AutomatonError:
    import traceback

    from automaton import paths
    from automaton.system.files import write_atomic
    from automaton.system.secrets import redact

    text, path = redact("".join(traceback.format_exception(error))), paths.state_dir() / "crash.log"
    try:
        write_atomic(path, text.encode(errors="replace"))
        remedy = f"Please report it, with the traceback in {path}."
    except OSError as trouble:
        remedy = f"Its traceback could not be saved. {AutomatonError.of(trouble)}"
    # The bug may lie in the very code that queues it, and must still end as exit 3.
    with suppress(Exception):
        from automaton.healing.own_crashes import queue_crash

        if task := queue_crash(text):
            remedy += f" It is task {task.id} of the self-improvement loop."
    return AutomatonError(f"This is a bug in Automaton ({type(error).__name__}).", remedy)
