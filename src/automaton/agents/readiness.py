"""Whether the loop's agent could work, found out without spending anything."""

import time

from automaton.agents import agent_of
from automaton.errors import AutomatonError
from automaton.loops.budget import require_budget
from automaton.loops.context import Context
from automaton.loops.records import Failure


def require_agent(context: Context) -> None:
    """The cheap checks of every tick. Raises the reason for which no call could be made."""
    if context.definition.agent.name and not agent_of(context).free:
        require_budget(context.loop, context.definition, time.time())


def check_agent(context: Context) -> AutomatonError | None:
    try:
        agent_of(context)
    except Failure as failure:
        cause, _, remedy = str(failure).rpartition("\n")
        return AutomatonError(cause, remedy)
    return None
