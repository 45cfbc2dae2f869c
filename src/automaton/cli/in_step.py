"""Verbs on a shared loop: they see the remote's record, and what they change is pushed to it."""

from collections.abc import Iterator
from contextlib import contextmanager

from automaton.cli.output import warn
from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.store.loop import Loop


@contextmanager
def in_step(*loops: Loop) -> Iterator[None]:
    """A tick that is at work in this clone keeps the loop in step by itself."""
    shared = [loop for loop in loops if _is_marked(loop) and not loop.is_at_work()]
    if not shared:
        yield
        return
    from automaton.loops.leasing import remote_of
    from automaton.store.shared.transport import Unreachable

    remotes = []
    for remote in filter(None, (remote_of(loop, load_definition(loop)) for loop in shared)):
        try:
            remote.pull()
            remotes.append(remote)
        except AutomatonError as error:
            if len(loops) == 1 and not isinstance(error, Unreachable):
                raise
            warn(f"Warning: {error}\nThis clone's last copy is used, and changes are sent later.")
    yield
    for remote in remotes:
        if remote.loop.definition_file.exists():
            remote.send_steering()


def _is_marked(loop: Loop) -> bool:
    """Whatever is wrong with a definition is for the verb to report."""
    try:
        return load_definition(loop).shared
    except (AutomatonError, OSError):
        return False
