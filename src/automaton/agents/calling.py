"""The one way to call an agent."""

import time

from automaton.agents import agent_of, waiting
from automaton.agents.protocol import Call, Reply
from automaton.loops.budget import require_budget
from automaton.loops.context import Context
from automaton.loops.definition import CODING_AGENTS
from automaton.loops.records import Ended
from automaton.loops.state import add_cost


def require_agent(context: Context) -> None:
    """The cheap checks of every tick. Raises the reason for which no call could be made."""
    agent_of(context)
    settings = context.definition.agent
    if not settings.is_free:
        require_budget(context.loop, context.definition, time.time())
    if settings.name in CODING_AGENTS:
        from automaton.agents.clis import CLIS
        from automaton.agents.startup import require_program

        require_program(CLIS[settings.name], context.loop)


def call_agent(call: Call) -> Reply:
    """Safe in threads. A cap, a limit or a failure is in the reply's `ended`, and not raised."""
    context, agent = call.context, agent_of(call.context)
    context.say(f"The agent {context.definition.agent.name} is at work")
    if context.definition.agent.is_free:
        reply = agent.work(call)
        add_cost(context.loop, reply.cost)
        return reply
    try:
        waiting.require_no_wait(context.loop)
        reply = agent.work(call)
    except Ended as ended:
        return Reply(ended=ended)
    if not reply.ended:
        waiting.forget_refusals(context.loop)
    return reply
