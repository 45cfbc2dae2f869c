"""The one way to call an agent."""

from automaton.agents import agent_of, waiting
from automaton.agents.protocol import Call, Reply
from automaton.loops.records import Ended
from automaton.loops.state import add_cost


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
