"""`--run --detach`: handing a run to a process that outlives the terminal."""

import time
from collections.abc import Callable

from automaton.errors import AutomatonError
from automaton.loops.context import Say
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Iteration
from automaton.loops.runs import Run, is_going, last_run, output_file, save_run
from automaton.run import carry_out
from automaton.system import process
from automaton.system.own_command import own_command
from automaton.system.text import tail
from automaton.tick import holding

_HAND_OVER_SECONDS = 60


def hand_over(loop: Loop, run: Run) -> None:
    """Start a process that outlives the terminal, and takes the run once the loop is let go."""
    run.ended = run.process = None
    save_run(loop, run)
    output_file(loop).write_bytes(b"")
    arguments = ["--run", loop.name, "--project", str(loop.project), "--take-over"]
    process.detach([*own_command(), *arguments], output_file(loop))


def take_over(loop: Loop, say: Say, tell: Callable[[Run, Iteration], None]) -> Run:
    """The other end of `hand_over`. A scheduled tick may have got in between, and is waited for."""
    with holding(loop, wait=load_definition(loop).limits.iteration_seconds) as scope:
        run = last_run(loop)
        if not run or run.ended:
            raise AutomatonError("No run waits to be taken over.", f"Use {loop.command('run')}.")
        return carry_out(loop, scope, run, say, tell)


def taken_over(loop: Loop) -> Run:
    """The run, once the detached process has it."""
    deadline = time.monotonic() + _HAND_OVER_SECONDS
    while not ((run := last_run(loop)) and (run.ended or is_going(run))):
        if time.monotonic() > deadline:
            words = tail(output_file(loop).read_text("utf-8", errors="replace"))
            raise AutomatonError(
                f"The detached run has not begun. {words}".strip(),
                f"See whether it has by now with {loop.command('status')}.",
            )
        time.sleep(0.05)
    return run
