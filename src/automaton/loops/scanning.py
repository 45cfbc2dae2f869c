"""Scanning a workspace on a spare core, ahead of the `prepare` that needs it."""

from collections.abc import Callable
from concurrent.futures import wait

from automaton.loops.context import Context
from automaton.system.threads import in_background
from automaton.system.workspace import Scan


def scan_ahead(context: Context, slot: str, intact: bool = False) -> None:
    """`intact` says that the tracked files were seen to be unchanged after the last command."""
    # Another candidate's command could be writing there, or the work be done on another machine.
    if context.definition.candidates > 1 or context.definition.cluster.address:
        return
    if slot in context.scans:
        wait([context.scans[slot][1]])
    workspace = context.workspace(slot)
    scan = (lambda: Scan([], workspace.untracked())) if intact else workspace.scan
    context.scans[slot] = (context.scope.started, in_background(scan))


def take_scan(context: Context, slot: str) -> Callable[[], Scan] | None:
    """A scan serves once, and only if no command has started since it began."""
    if slot not in context.scans:
        return None
    started, scan = context.scans.pop(slot)
    if started == context.scope.started:
        return scan.result
    wait([scan])
    return None


def end_scans(context: Context) -> None:
    wait([scan for _, scan in context.scans.values()])
    context.scans.clear()
