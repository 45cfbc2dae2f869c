"""A whole iteration, on a copy of the loop's store that is then thrown away.

The loop's branch moves only in memory. Only the money is real: an agent's calls are booked against
the loop's caps.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from automaton.iteration.admission import LOCKED, enter
from automaton.loops.leasing import leased
from automaton.loops.loop_json import load_definition
from automaton.queue import journal
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.register import rehearsal_of
from automaton.store.repository import open_repository
from automaton.system import files
from automaton.system.scope import Scope
from automaton.tick import iterate
from automaton.workspaces.context import Say


@dataclass(frozen=True)
class DryRun:
    record: Iteration
    patch: str = ""
    logs: Path | None = None


def dry_run(loop: Loop, say: Say) -> DryRun:
    with ExitStack() as stack:
        # The real lock and scope: no tick changes what is being copied, and --stop-loop reaches it.
        try:
            stack.enter_context(loop.locked())
        except files.Busy:
            return DryRun(LOCKED)
        scope = stack.enter_context(Scope(loop.private).active())
        stack.enter_context(leased(loop, load_definition(loop)))
        copy = stack.enter_context(rehearsal_of(loop))
        journal.recover(copy, definition := load_definition(copy))
        entered = enter(copy, definition, "manual", scope, say)
        record = entered if isinstance(entered, Iteration) else iterate(entered)
        patch = b""
        if record.commit and record.baseline:
            patch = open_repository(copy).patch(record.baseline, record.commit)
        return DryRun(record, patch.decode(errors="replace"), _keep_logs(loop, copy, record))


def _keep_logs(loop: Loop, copy: Loop, record: Iteration) -> Path | None:
    kept = loop.workspaces / "dry-run-logs"
    files.remove(kept)
    for logs in (copy.logs(record.iteration or 0), copy.logs("baseline")):
        if logs.is_dir():
            return logs.rename(kept)
    return None
