"""The one way to call an agent."""

import time

from automaton.agents import agent_of
from automaton.agents.protocol import Call, Reply
from automaton.loops.budget import Booking
from automaton.loops.records import Cost, Skip


def call_agent(call: Call) -> Reply:
    context, agent = call.context, agent_of(call.context)
    context.say(f"The agent {context.definition.agent.name} is at work")
    if agent.free:
        return agent.work(call)
    try:
        booking = Booking(context.loop, context.definition, time.time())
    except Skip as skip:
        return Reply(ended=skip)
    context.write_log("prompt.md", call.prompt)
    reply = agent.work(call)
    booking.update(reply.cost or Cost())
    return reply
