"""The one way to call an agent."""

from automaton.agents import agent_of
from automaton.agents.protocol import Call, Reply


def call_agent(call: Call) -> Reply:
    agent = agent_of(call.context)
    call.context.say(f"The agent {call.context.definition.agent.name} is at work")
    if not agent.free:
        call.context.write_log("prompt.md", call.prompt)
    return agent.work(call)
