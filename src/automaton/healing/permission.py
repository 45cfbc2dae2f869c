"""The healer and the supervisor run a definition's commands outside a tick."""

from automaton.errors import AutomatonError
from automaton.loops.context import Context, Say
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import is_trusted
from automaton.system.scope import Scope


def open_approved(loop: Loop, scope: Scope, say: Say) -> Context:
    definition = load_definition(loop)
    if not is_trusted(loop, definition):
        raise AutomatonError(
            f"The definition of {loop.name} is not approved as it stands.",
            f"Read and approve it with {loop.command('trust-loop')}.",
        )
    return Context.open(loop, definition, scope, say)
